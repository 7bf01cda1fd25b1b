"""A RoyaleSim fixture's script: its set-up, its plays, and what its maker left open or could not resolve."""

import math
import re
from collections.abc import Iterator

from msgspec.structs import replace

from parity.engines.royalesim.entity_rows import starting_towers
from parity.engines.royalesim.fixture_schema import FORMAT, CardLevels, Deploy, FixtureFile
from parity.engines.royalesim.origin import origin_of
from parity.engines.royalesim.table_choice import DEFAULT_CLIENT
from parity.model import game
from parity.model.errors import RecordingError, one_line
from parity.model.script import Open, Play, Point, Script, Stop

# A deploy's `source` or `pos_source` where its point is one that the game laid it on, not a tap.
LAID = ("creation_point", "laid_point", "recovered_tile", "effect", "observed_spawn")
AT_ITS_TAP = ("observed_spawn_centroid", "tap_request_no_unit_observed")
# And where it is the maker's estimate of a spell's: the middle of its strikes, or a tile that fits its victims.
ESTIMATED = ("strike_mean", "cost_only")
# Why the maker lists under `unresolved` something that is no play: a unit's own object, or a refused tap.
NO_PLAY = re.compile("no elixir drop|not cast|refused|not in the caster's recorded deck|outside this capture")
ESTIMATE = (1, -1, 2, -2, 3, -3)  # how far from the truth a tick estimated from a tap usually is
DATED = re.compile(r"\S+ at tick (\d{1,9})(?:: the spell measured nothing|.*no unit of it ever)")


def read_script(fixture: FixtureFile, first_tick: int, last_tick: int) -> Script:
    levels = [fixture.card_levels.get(side, CardLevels()) for side in "01"]
    (tower0, king0), (tower1, king1) = (_tower_and_king_level(fixture, s, levels[s].mode) for s in (0, 1))
    troop0, troop1 = (fixture.tower_troops.get(side) or game.PRINCESS for side in "01")
    client = (fixture.card_table and fixture.card_table.game_version) or DEFAULT_CLIENT
    origin, build = origin_of(client)
    plays = [_play(deploy, levels[deploy.side], (tower0, tower1)[deploy.side]) for deploy in fixture.deploys]
    towers = {(tower.side, tower.x, tower.y): (tower.hp, tower.max_hp) for tower in fixture.towers}
    script = Script(
        source_format=FORMAT,
        origin=origin,
        client=client,
        made_by=build,
        tower_levels=(tower0, tower1),
        king_levels=None if (king0, king1) == (tower0, tower1) else (king0, king1),
        tower_troops=(troop0, troop1),
        towers=starting_towers(towers) if towers else [],
        random_from=min((tick for tick, _ in fixture.rng.changes), default=None) if fixture.rng else None,
        random_states=fixture.rng.states() if fixture.rng else [],
        plays=sorted(plays, key=lambda play: play.tick),
        classified_by=fixture.cards_json_fnv1a64,
    )
    return _with_gaps(script, fixture, first_tick, last_tick)


def _tower_and_king_level(fixture: FixtureFile, side: int, usual: int | None) -> tuple[int, int]:
    own = [tower for tower in fixture.towers if tower.side == side and 0 < tower.level <= game.MAX_LEVEL]
    king = next((tower.level for tower in own if tower.slot == 0), None)
    princess = next((tower.level for tower in own if tower.slot != 0), None)
    level = fixture.tower_level.get(str(side)) or princess or king or usual or game.DEFAULT_LEVEL
    return level, king or level


def _unplayable(fixture: FixtureFile) -> Iterator[Stop]:
    cards = {deploy.card for deploy in fixture.deploys}
    for reason in fixture.unplayable_reasons:
        if reason.partition(": ")[0] not in cards:  # which cards load is for our own census to say
            dated = DATED.match(reason)
            yield Stop(int(dated[1]) if dated else 0, one_line(reason))


def _with_gaps(script: Script, fixture: FixtureFile, first_tick: int, last_tick: int) -> Script:
    gaps = list(_unplayable(fixture))
    for tap in fixture.unresolved:
        tick = tap.tick or tap.tap_tick
        if NO_PLAY.search(tap.why) or not first_tick <= (tick or first_tick) <= last_tick:
            continue
        what = f"the fixture could not resolve a play of {one_line(tap.card, 40)}"
        if tick:
            gaps.append(Stop(tick, f"{what} at tick {tick}"))
        else:
            script = script.noting(what)
    gaps.sort(key=lambda gap: gap.tick)
    return replace(script, stop=gaps[0] if gaps else None, gaps=gaps)


def _play(deploy: Deploy, levels: CardLevels, tower_level: int) -> Play:
    if deploy.issued_tick not in (None, deploy.tick - 1):
        raise RecordingError(f"the deploy at tick {deploy.tick} says it was issued on {deploy.issued_tick}")
    point = given = deploy.destination or deploy.members_tile or deploy.pos
    if point is None and deploy.kind != "ability":
        raise RecordingError(f"the deploy at tick {deploy.tick} has no pos")
    laid = _is_laid(deploy)
    if not laid and deploy.pos_source in AT_ITS_TAP and isinstance(deploy.tap, tuple):
        point = (game.tile_centre(deploy.tap[0]), game.tile_centre(deploy.tap[1]))
    copied = deploy.mirrored.card if deploy.kind == "mirror" and deploy.mirrored else None
    card = copied or deploy.card or f"card id {deploy.card_id}"
    if deploy.form == "base" and deploy.form_row and deploy.form_row.startswith(f"{card}_"):
        card = deploy.form_row  # a variant plays by its form
    level = deploy.level or levels.per_card.get(card) or levels.mode or tower_level
    # The frames give no level for a spell, so the maker takes its side's usual one.
    assumed = deploy.level_source == "side mode"
    undated = deploy.timing == "estimated" or (deploy.tick_evidence or "").startswith(("range", "first-seen"))
    unplaced = any(name in ESTIMATED for name in (deploy.source, deploy.pos_source, deploy.timing))
    doubts = [what for what, doubted in (("its tick", undated), ("its point", unplaced)) if doubted]
    left_open = Open(
        points=_tiles_about(point) if unplaced and point else (),
        ticks=tuple(tick for tick in _possible_ticks(deploy) if tick != deploy.tick and tick > 0),
        levels=_levels_about(level, levels) if assumed else (),
    )
    return Play(
        tick=deploy.tick,
        side=deploy.side,
        card=card,
        x=point[0] if point else 0,
        y=point[1] if point else 0,
        level=level,
        form=deploy.form or "base",
        kind="mirror" if copied else "ability" if deploy.kind == "ability" else "card",
        uncertain=f"the fixture's maker could not pin {' or '.join(doubts)}" if doubts else None,
        assumed="level" if assumed else None,
        evidence=one_line(deploy.tick_evidence or "given by the fixture"),
        laid=laid,
        tap=given if given != point else None,
        open=left_open if left_open != Open() else None,
    )


def _levels_about(level: int, levels: CardLevels) -> tuple[int, ...]:
    """Those of its side's cards and the two next to its own, the nearest first."""
    others = (n for n in {*levels.per_card.values(), level - 1, level + 1} if n != level)
    return tuple(sorted((n for n in others if 0 < n <= game.MAX_LEVEL), key=lambda n: (abs(n - level), n)))


def _tiles_about(point: Point) -> tuple[Point, ...]:
    """Its own tile and those up to two away, the nearest first."""
    steps = range(-2 * game.TILE, 3 * game.TILE, game.TILE)
    xs, ys = ([game.tile_centre(value) + step for step in steps] for value in point)
    tiles = ((x, y) for x in xs for y in ys if 0 < x < game.WIDTH and 0 < y < game.HEIGHT and (x, y) != point)
    return tuple(sorted(tiles, key=lambda tile: math.dist(tile, point)))


def _is_laid(deploy: Deploy) -> bool:
    """A group's centroid is not the point that it was laid around."""
    if deploy.kind == "ability":
        return False
    seen = (
        deploy.source in LAID
        or deploy.pos_source in LAID
        or (deploy.source == "centroid" and deploy.count == 1)
    )
    return bool(deploy.destination or deploy.members_tile) or (seen and deploy.pos_source not in AT_ITS_TAP)


def _possible_ticks(deploy: Deploy) -> list[int]:
    evidence = deploy.tick_evidence or ""
    if deploy.timing == "estimated":
        return [deploy.tick + error for error in ESTIMATE]
    if stated := re.match(r"range \[(\d{1,5}), (\d{1,5})\]", evidence):
        return list(range(int(stated[1]), min(int(stated[2]), int(stated[1]) + game.MAX_FRAME_GAP) + 1))
    undated = evidence.startswith("first-seen") or re.fullmatch(
        r"first frame of .*\(frame gap \d+\)", evidence
    )
    gap = min(deploy.first_seen_gap, game.MAX_FRAME_GAP) if undated else 0
    return list(range(deploy.tick - gap + 1, deploy.tick + 1))
