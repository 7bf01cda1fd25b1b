"""A battle as plain text for people: an opening, a block for each play, and the ending."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from parity.bundles.result_file import BundleResult, result_digest
from parity.bundles.transcript_blocks import CLOSING, FORMAT, seal
from parity.execution.options import assignment
from parity.hits.battlefield import frames_gone
from parity.hits.deaths import deaths_of
from parity.model import game
from parity.model.digests import compact_json
from parity.model.errors import one_line
from parity.model.results import Score
from parity.model.script import Play, Script
from parity.model.table import ABSENT, Entity, Table
from parity.model.wording import count_of, population_name
from parity.scoring.columns import WITHIN_250, percent

SIDES = ("Blue", "Red")
PLAY_TICKS = 20  # after a play, in which its own units appear


def _tile(x: int, y: int) -> str:
    return f"({x / game.TILE:.1f}, {y / game.TILE:.1f})"


def _tower(tower: Entity, x: int) -> str:
    if tower.card == game.KING:
        return "king tower"
    return "left tower" if x < game.WIDTH // 2 else "right tower"


def _name(entity: Entity, x: int) -> str:
    return f"{SIDES[entity.side]} {_tower(entity, x) if entity.is_tower else one_line(entity.label, 60)}"


def _events(script: Script, truth: Table, finding: BundleResult) -> list[tuple[int, str]]:
    """Spawns, deaths, crowns and the engine's parting, in order."""
    names = [_name(e, x) for e, x in zip(truth.entities, truth["x"][truth.bounds[:-1]].tolist(), strict=True)]
    found: Counter[tuple[int, int, str]] = Counter()
    for k, (entity, born) in enumerate(zip(truth.entities, truth.seen_ticks[0].tolist(), strict=True)):
        played = any(
            (p.side, p.card) == (entity.side, entity.card) and 0 <= born - p.tick < PLAY_TICKS - 1
            for p in script.plays
        )
        if truth.possible_ticks[0][k] > truth.ticks[0] and not played:
            found[born, 0, f"{names[k]} appears"] += 1
    crowns = [0, 0]
    for death in deaths_of(truth, script.plays, script.arms):
        entity, line = death.victim, f"{names[death.entity]} {death.verb}, {death.how(names.__getitem__)}"
        if entity.is_tower:
            crowns[1 - entity.side] = 3 if entity.card == game.KING else min(crowns[1 - entity.side] + 1, 3)
            line += f"; crowns Blue {crowns[0]}, Red {crowns[1]}"
        found[death.tick, 1, line] += 1
    events = [
        (tick, f"{count} x {line}" if count > 1 else line) for (tick, _, line), count in sorted(found.items())
    ]
    return sorted([*events, *_findings(finding.score)], key=lambda event: event[0])


def _findings(score: Score) -> Iterator[tuple[int, str]]:
    if first := score.first_difference:
        what = f"{SIDES[first.side]} {first.unit}, {first.column}: {first.detail}"
        yield first.tick, f"ENGINE first differs: {what}. Cause: {first.cause}"
    if far := score.first_divergence:
        yield far.tick, f"ENGINE diverges: {SIDES[far.side]} {far.unit}. Cause: {far.cause}. {far.evidence}"
    if score.failure:
        yield score.failure.tick, f"ENGINE fails, and gives no more frames: {score.failure.reason}"


def _tower_damage(truth: Table, first_tick: int, next_tick: int) -> Iterator[str]:
    frames = np.maximum(np.searchsorted(truth.ticks, [first_tick, next_tick]) - 1, 0)
    for k in np.flatnonzero(truth.is_tower).tolist():
        rows = truth.rows_of(k)
        # Its hp as last seen, since a frame that misses its row does not show it fallen.
        seen = np.append(0, truth["hp"][rows])[np.searchsorted(truth.frame[rows], frames, side="right")]
        before, after = np.where(frames < frames_gone(truth)[k], seen, 0).tolist()
        if ABSENT < after < before:
            name = _name(truth.entities[k], int(truth["x"][truth.bounds[k]]))
            yield f"  {name} takes {before - after} damage, to {after}"


def _play_line(number: int, play: Play) -> str:
    card = one_line(play.card, 60)
    form = {"base": "", "ev1": "evolved ", "hero": "hero "}[play.form]
    if play.kind == "ability":
        action = f"uses the ability of {card}"
    else:
        action = (
            f"{'mirrors' if play.kind == 'mirror' else 'plays'} {form}{card}, "
            f"level {play.level}, on tile {_tile(play.x, play.y)}"
        )
    return f"Play {number} at {game.clock(play.tick)} (tick {play.tick}): {SIDES[play.side]} {action}"


def replayed_on(finding: BundleResult) -> list[str]:
    settings = ", ".join(assignment(*item) for item in finding.settings.items()) or "the defaults"
    title = "Settings, some of them fitted" if finding.fitted else "Settings"
    return [
        one_line(f"Replayed on: {finding.engine}, by replay-parity {finding.harness}"),
        one_line(f"{title}: {settings}", 100_000),
    ]


def _opening(script: Script, truth: Table, finding: BundleResult) -> Iterator[str]:
    yield FORMAT
    yield one_line(f"Recording: {population_name(script.origin, script.client)}")
    yield from replayed_on(finding)
    yield f"Script {finding.script_digest}, truth {finding.truth_digest}, seed {script.seed}"
    if rows := finding.score.engine_rows:
        yield f"Result {result_digest(compact_json(finding))}, engine's rows {rows}"
    yield "Arena: 18 by 32 tiles, from Blue's back left corner; Blue defends low y. A tick is 50 ms."
    for side, name in enumerate(SIDES):
        deck = dict.fromkeys(one_line(play.card, 60) for play in script.plays if play.side == side)
        yield f"{name} cards shown: {', '.join(deck) or 'none'}"
        hurt = [
            f"{_tile(t.x, t.y)} starts {f'with {t.hp} hp' if t.hp else 'fallen'}"
            for t in script.towers
            if t.side == side
        ]
        places = ", ".join(_tile(*point) for point in game.TOWER_POINTS[side])
        yield f"{name} towers: level {script.tower_levels[side]}, at {places}" + "".join(
            f"; {part}" for part in hurt
        )
    yield f"Frames: {len(truth.ticks):,}, from {game.clock(int(truth.ticks[0]))} to {game.clock(int(truth.ticks[-1]))}"


def _towers_left(script: Script, truth: Table, finished: bool) -> Iterator[str]:
    """The crowns, where the recording follows every tower, and the towers that stand."""
    standing: tuple[list[str], list[str]] = ([], [])
    kings = set()
    for row in (truth.bounds[1:] - 1)[truth.is_tower & (frames_gone(truth) == len(truth.ticks))].tolist():
        tower, hp = truth.entities[truth.entity[row]], int(truth["hp"][row])
        name = _tower(tower, int(truth["x"][row]))
        standing[tower.side].append(name if hp == ABSENT else f"{name} {hp}")
        if tower.card == game.KING:
            kings.add(tower.side)
    if script.tracked is None and not script.untracked_towers:
        blue, red = (3 - len(standing[enemy]) if enemy in kings else 3 for enemy in (1, 0))
        winner = "; no side leads on crowns" if blue == red else f"; {SIDES[red > blue]} wins"
        yield f"  Crowns: Blue {blue}, Red {red}{winner if finished else ''}"
    for side, towers in zip(SIDES, standing, strict=True):
        if towers:
            yield f"  {side} has left: {', '.join(towers)}"


def _closing(script: Script, truth: Table, finding: BundleResult) -> Iterator[str]:
    last = int(truth.ticks[-1])
    how = {
        "finished": "the battle ended here",
        "unfinished": "the battle is unfinished; the recording stops here",
        "cut": "the battle was cut here, and nothing later is included",
    }
    yield f"{CLOSING} at {game.clock(last)} (tick {last}): {how[finding.ending]}"
    yield from _towers_left(script, truth, finished=finding.ending == "finished")
    for pairing, tally in sorted(finding.score.counts.items(), reverse=True):
        counts = tally.no_towers
        shares = (
            f"{percent(counts['exact'], counts['unit_ticks'])} exact, "
            f"{WITHIN_250.show(counts)} within a quarter tile"
        )
        yield f"  Engine, {pairing} pairing: {count_of(counts['unit_ticks'], 'unit-tick')} without towers, {shares}"
    yield f"  The engine {'differs from' if finding.score.first_difference else 'matches'} the recording."


def render(script: Script, truth: Table, finding: BundleResult) -> str:
    events = _events(script, truth, finding)
    starts = [0, *(play.tick for play in script.plays), int(truth.ticks[-1]) + 1]
    heads = [list(_opening(script, truth, finding))]
    for number, (play, row) in enumerate(zip(script.plays, finding.score.plays, strict=False), 1):
        remarks = [
            row.uncertain and "The recording does not pin this play.",
            row.refused and f"ENGINE refuses it: {row.refused}",
            row.moved and f"ENGINE moves it to tile {_tile(*row.moved)}",
            row.would_refuse and f"ENGINE lays it there, but would refuse it: {row.would_refuse}",
            row.would_move and f"ENGINE lays it there, but would move it to tile {_tile(*row.would_move)}",
        ]
        heads.append([_play_line(number, play), *(f"  {one_line(remark)}" for remark in remarks if remark)])
    blocks = [
        [
            *head,
            *(f"  {game.clock(tick)} {one_line(line)}" for tick, line in events if start <= tick < end),
            *_tower_damage(truth, start, end),
        ]
        for head, start, end in zip(heads, starts, starts[1:], strict=False)
    ]
    return seal([*blocks, list(_closing(script, truth, finding))])
