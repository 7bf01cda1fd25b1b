"""Settles what a recording leaves open about a play: its tick in a gap, its level, its tile, its form or its turn.

A Zap with no stated level is played at its side's usual one. If the units under it then lose other hp than
in the recording, the other levels are tried, and the one under which they agree is taken. Only values that the
fixture lists are tried, and if none agrees the default stays. A card has one level for a battle, so a level is
taken for all of its side's plays of that card or for none.
"""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from parity.engines.played import Played
from parity.model import game
from parity.model.errors import EngineError
from parity.model.results import OpenValue, PlayRow
from parity.model.script import Open, Play, Script
from parity.model.table import Ints, Mask, Table, padded
from parity.scoring.metrics import judge
from parity.scoring.pairing import Pairs
from parity.scoring.score import Paired, play_row

Player = Callable[[Script, Ints], Played]
Changes = dict[str, tuple[Any, Any]]  # by field: the fixture's value, and the one taken

EFFECT_TICKS = 240  # the longest that a spell acts
EFFECT_REACH = 7 * game.TILE  # the widest area, and the radius of a unit at its edge
ROLL = 12 * game.TILE  # how far along the lane a spell may roll
PROOF_TICKS = game.MAX_FRAME_GAP + 3  # a wrong tick in a gap agrees for less than this longer than another
TRIAL_TICKS = 80
MOST_TRIALS = 60
HIDDEN_TICKS = 300  # after a play, in which a recorder that loses units may first show that its tick matters
HIDDEN_TRIALS = 20  # for each first difference; a wrong engine pays for them all
ROUNDS = 3  # times that a play may be changed, on average
NEVER = 2**30
DEFAULT = "the default"


class _Differences:
    """The rows of both tables on which a replay is not the recording."""

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs
        engine_only = np.zeros(len(pairs.engine), bool)
        engine_only[pairs.lone_engine_rows] = True
        self._wrong = (~judge(pairs, None).recorded["agree"], engine_only)

    def first(self, play: Play | None = None) -> int:
        """The tick of the first difference: in the battle, or in a play's own effect."""
        ticks = [
            table.ticks[table.frame[wrong if play is None else wrong & _effect(table, play)]]
            for table, wrong in zip((self._pairs.truth, self._pairs.engine), self._wrong, strict=True)
        ]
        return int(np.concatenate(ticks).min(initial=NEVER))


def _is_refused(play: Play, script: Script, played: Played) -> bool:
    """Whether it is one of several casts, and the engine shows that it cannot be the one."""
    results = dict(zip(script.plays, played.plays, strict=False))
    return bool(play.open and play.open.casts and play in results and results[play].refused)


def _earliest(play: Play) -> int:
    return min(*(cast.tick for cast in play.possible_casts()), *(play.open or Open()).ticks, NEVER)


def _effect(table: Table, play: Play) -> Mask:
    """The rows that a play acts on: its card's units and their targets, and for a while what stands near it."""
    tick = table.ticks[table.frame] - _earliest(play)
    born = (table.ticks[table.frame[table.bounds[:-1]]] - _earliest(play))[table.entity]
    if play.open and play.open.casts:  # they may lie anywhere, and a dent in a shield may show long after
        named = np.array([e.card in play.open.matters_to and not e.is_tower for e in table.entities], bool)
        return np.asarray((tick >= 0) & ((tick <= EFFECT_TICKS) | (named[table.entity] & (born <= 0))))
    own = np.array([(e.side, e.card) == (play.side, play.card) for e in table.entities], bool)[table.entity]
    rows = padded(own.astype(np.int8), 0)
    rows[table.target_row[own]] = 1
    points = [(play.x, play.y)]
    if play.kind == "ability":  # it acts where its champion stands
        first = np.flatnonzero(own & (tick >= 0) & (tick <= game.MAX_FRAME_GAP))[-1:]
        points = list(zip(table["x"][first].tolist(), table["y"][first].tolist(), strict=True))
    near = np.zeros(len(table), bool)
    for x, y in points:
        dx, dy = np.abs(table["x"] - x), np.abs(table["y"] - y)
        near |= (np.hypot(dx, dy) <= EFFECT_REACH) | ((dx <= 3 * game.TILE) & (dy <= ROLL))
    puts_down_units = play.kind != "ability" and (own & (born >= 0) & (born <= 2 * game.MAX_FRAME_GAP)).any()
    return np.asarray(
        (tick >= 0) & ((rows[:-1] > 0) | (near & (tick <= EFFECT_TICKS) & (not puts_down_units)))
    )


def _variants(play: Play, left_open: Open) -> list[Play]:
    """Every other combination of the open values, the likeliest first."""
    options: list[list[dict[str, Any]]] = [
        [{}, *({"tick": tick} for tick in left_open.ticks)],
        [{}, *({"level": level} for level in left_open.levels)],
        [{}, *({"x": x, "y": y} for x, y in left_open.points)],
        [{}, *({"form": form} for form in left_open.forms)],
        [{}, *({"turn": turn} for turn in left_open.turns)],
    ]
    casts = [None, *left_open.casts]
    counts = [*map(len, options), len(casts)]
    ranks = itertools.product(*(range(min(count, MOST_TRIALS)) for count in counts))
    variants: dict[Play, None] = {}
    for *rank, k in sorted(itertools.islice(ranks, 10**5), key=lambda r: (np.count_nonzero(r), sum(r))):
        variant = replace(
            play, **{k: v for values, n in zip(options, rank, strict=True) for k, v in values[n].items()}
        )
        cast = casts[k]
        variants[variant.as_cast(cast) if cast else variant] = None
        if len(variants) == MOST_TRIALS:
            break
    return list(variants)[1:]


def _in_order(script: Script, plays: Sequence[Play]) -> Script:
    return replace(script, plays=sorted(plays, key=lambda play: (play.tick, play.turn)))


def _window(truth: Table, first_tick: int, last_tick: int) -> Table:
    start, end = np.searchsorted(truth.ticks, [first_tick, last_tick])
    part = truth.select((truth.frame >= start) & (truth.frame < end))
    return Table(truth.ticks[start:end], part.entities, part.entity, part.frame - start, part.columns)


def _levels(listed: Play) -> tuple[int, ...]:
    return listed.level, *(listed.open.levels if listed.open else ())


def _sharing_level(play: Play, listed: Mapping[Play, Play]) -> list[Play]:
    """The other plays whose open level is this one's: those of its card, or its side's other Mirror copies."""

    def deck_card(one: Play) -> tuple[int, str, str]:
        return one.side, one.kind, "" if one.kind == "mirror" else one.card

    alike = [p for p in listed if deck_card(p) == deck_card(play) and len(_levels(listed[p])) > 1]
    return [other for other in alike if other != play] if play in alike else []


def _swapped(script: Script, swaps: Mapping[Play, Play]) -> Script:
    return _in_order(script, [swaps.get(play, play) for play in script.plays])


def _best_rival(
    player: Player,
    script: Script,
    truth: Table,
    play: Play,
    listed: Mapping[Play, Play],
    wrong: Mapping[Play, int],
) -> tuple[dict[Play, Play], int]:
    """Of a play's other values, those whose effect agrees longest, and the tick on which it first differs.

    The values come as the plays to swap. `wrong` is the tick on which each play's effect first differs now.
    """
    entry, sharing = listed[play], _sharing_level(play, listed)
    assert entry.open
    start = min(_earliest(listed[one]) for one in (play, *sharing)) - game.MAX_FRAME_GAP
    window = _window(truth, start, wrong[play] + TRIAL_TICKS)
    likeliest = replace(entry, level=play.level)  # another play may have settled the level
    left_open = replace(entry.open, levels=tuple(n for n in _levels(entry) if n != play.level))
    best, longest = {play: play}, -1
    for variant in (likeliest, *_variants(likeliest, left_open)):
        along = sharing if variant.level != play.level and variant.card == play.card else []
        if variant == play or any(variant.level not in _levels(listed[other]) for other in along):
            continue
        swaps = {play: variant} | {other: replace(other, level=variant.level) for other in along}
        trial = _swapped(script, swaps)
        try:
            played = player(trial, window.ticks)
        except EngineError:  # such as a level that the card does not have
            continue
        differences = _Differences(Paired.of(trial, window, played.table).tick)
        spoils = any(differences.first(listed[other]) < wrong[other] for other in along)
        agrees = differences.first(entry)
        if agrees > longest and not (played.failure or spoils or _is_refused(variant, trial, played)):
            best, longest = swaps, agrees
        if longest == NEVER:
            break
    return best, longest


def _hidden_rival(
    player: Player, script: Script, truth: Table, listed: Mapping[Play, Play], horizon: int
) -> dict[Play, Play] | None:
    """Another value of a play from shortly before the first difference, under which the board agrees for longer.

    Where rows are missing, a play's own may fit several ticks, and only a unit that it pushes tells them apart.
    """
    since = horizon - (HIDDEN_TICKS if script.lapse else PROOF_TICKS)
    recent = sorted((p for p in listed if since <= _earliest(listed[p]) <= horizon), key=lambda p: -p.tick)
    rivals = (
        (play, rival)
        for play, entry in ((play, replace(listed[play], level=play.level)) for play in recent)
        for rival in (entry, *_variants(entry, replace(entry.open or Open(), levels=())))
        if rival != play
    )
    if not recent:
        return None
    best, longest, window = None, horizon + PROOF_TICKS, truth.until(horizon + TRIAL_TICKS)
    for play, rival in itertools.islice(rivals, HIDDEN_TRIALS):
        trial = _swapped(script, {play: rival})
        try:
            played = player(trial, window.ticks)
        except EngineError:
            continue
        agrees = _Differences(Paired.of(trial, window, played.table).tick).first()
        if agrees > longest and not played.failure:
            best, longest = {play: rival}, agrees
        if longest == NEVER:
            break
    return best


class Settled(NamedTuple):
    script: Script
    played: Played
    paired: Paired
    changes: list[Changes | None]  # for each play; None where nothing is open, or no value agrees
    ruled_out: Play | None = None  # one whose open values cannot explain the first difference


def settle(player: Player, script: Script, truth: Table) -> Settled:
    listed = {play: play for play in script.plays if play.open}  # each as it now stands, to the fixture's
    rivals: dict[tuple[Play, int], tuple[dict[Play, Play], int]] = {}
    for rounds_left in range(ROUNDS * len(listed), -1, -1):
        played = player(script, truth.ticks)
        paired = Paired.of(script, truth, played.table)
        if played.failure or not listed:
            return Settled(script, played, paired, [None] * len(script.plays))
        differences = _Differences(paired.tick)
        horizon = differences.first()
        wrong = {play: differences.first(entry) for play, entry in listed.items()}
        wrong |= {play: min(play.tick, wrong[play]) for play in listed if _is_refused(play, script, played)}
        # A late difference is the play's own only if nothing else differs before it.
        doubted = [
            p for p, tick in wrong.items() if tick < NEVER and tick <= max(p.tick + EFFECT_TICKS, horizon)
        ]
        unsettled, mended = set(), None
        for play in sorted(doubted, key=lambda play: (wrong[play], -play.tick)):
            entry, tick = listed[play], wrong[play]
            if entry.open and entry.open.casts and horizon < _earliest(entry):
                unsettled.add(play)  # no trial can tell them apart on a board that is already another
                continue
            if (play, tick) not in rivals:
                rivals[play, tick] = _best_rival(player, script, truth, play, listed, wrong)
            swaps, agrees = rivals[play, tick]
            if agrees > tick + PROOF_TICKS and rounds_left:
                mended = swaps
                break
            if play == entry and (agrees >= tick or tick <= play.tick + PROOF_TICKS):
                unsettled.add(play)
        if mended is None and rounds_left and horizon < NEVER:
            mended = _hidden_rival(player, script, truth, listed, horizon)
        if mended is None:
            break
        changed_from = min(_earliest(listed[play]) for play in mended)
        listed = {mended.get(play, play): entry for play, entry in listed.items()}
        script = _swapped(script, mended)
        # Trials that these plays spoilt may now succeed, and those that would swap one of them are out of date.
        rivals = {
            key: found
            for key, found in rivals.items()
            if key[1] + TRIAL_TICKS < changed_from and found[0].keys() <= listed.keys()
        }
    changes = [_changes(listed[p], p) if p in listed and p not in unsettled else None for p in script.plays]
    return Settled(script, played, paired, changes, _ruled_out(script, wrong, horizon))


def _ruled_out(script: Script, wrong: Mapping[Play, int], horizon: int) -> Play | None:
    """The one open play whose effect holds the first difference, if all that it may have been was tried.

    Its ticks are listed in full, and so are the casts and levels of a spell that the frames show well. Other
    levels and tiles are only the likeliest few, and two plays are not tried together.
    """
    suspects = [play for play, tick in wrong.items() if tick == horizon and _open_values(play)]
    if len(suspects) != 1 or script.lapse:
        return None
    play, other = suspects[0], suspects[0].open or Open()
    if other.levels and not (other.all_levels and len(_variants(play, other)) < MOST_TRIALS - 1):
        return None
    all_tried = other.complete and horizon >= _earliest(play)
    return play if all_tried or {*_open_values(play)} <= {"tick", "level"} else None


def _open_values(play: Play) -> tuple[OpenValue, ...]:
    """Those that can leave it in doubt. Its other turns are all tried, so they excuse nothing."""
    other = play.open or Open()
    lists: dict[OpenValue, tuple[object, ...]]
    casts = play.possible_casts()[1:]
    lists = {
        "tick": (*other.ticks, *(cast for cast in casts if cast.tick != play.tick)),
        "level": other.levels,
        "tile": (*other.points, *casts),
        "form": (*other.forms, *(c for c in casts if (c.card, c.form) != (play.card, play.form))),
    }
    return tuple(name for name, values in lists.items() if values)


def _changes(listed: Play, taken: Play) -> Changes:
    before, after = ({**play.as_command(), "turn": play.turn} for play in (listed, taken))
    return {name: (before[name], after[name]) for name in before if before[name] != after[name]}


def settled_rows(settled: Settled) -> list[PlayRow]:
    """A settled play is in doubt no longer. One whose open values all disagree is, whatever its fixture says."""
    rows = []
    for play, result, changes in zip(
        settled.script.plays, settled.played.plays, settled.changes, strict=False
    ):
        row, values = play_row(play, result), _open_values(play)
        if changes is not None:
            row = replace(row, settled=changes, uncertain=None, assumed=None)
        elif values:
            why = row.uncertain or f"its {' or '.join(values)} is open, and no value agrees"
            row = replace(row, uncertain=why, doubted=() if play == settled.ruled_out else values)
        rows.append(row)
    return rows


def _as_listed(row: PlayRow) -> PlayRow:
    """With its fixture's tick, card and kind."""
    changes = (row.settled or {}).items()
    return replace(row, **{name: old for name, (old, _) in changes if name in ("tick", "card", "kind")})


def settled_values(rows: Sequence[PlayRow]) -> dict[str, str]:
    """What a run settled, in words: `{"side 0's Zap of tick 62": "level 11 to 13"}`. A play has its fixture's tick."""
    return {
        f"side {row.side}'s {row.card}{f' {row.kind}' * (row.kind != 'card')} of tick {row.tick}": (
            ", ".join(f"{name} {old} to {new}" for name, (old, new) in sorted(row.settled.items())) or DEFAULT
        )
        for row in map(_as_listed, rows)
        if row.settled is not None
    }


def as_settled(script: Script, rows: Sequence[PlayRow]) -> Script:
    """A fixture's script as a run played it, with nothing open, and its plays in the order of the run's rows."""
    taken = {
        (row.tick, row.side, row.card, row.kind): row.settled
        for row in map(_as_listed, rows)
        if row.settled is not None
    }
    plays = []
    for play in script.plays:
        changes = taken.get((play.tick, play.side, play.card, play.kind))
        if changes is not None:
            play = replace(
                play, **{name: new for name, (_, new) in changes.items()}, uncertain=None, assumed=None
            )
            if "kind" in changes:
                play = replace(play, laid=play.kind != "ability")
        plays.append(replace(play, open=None))
    return _in_order(script, plays) if any(taken.values()) else replace(script, plays=plays)
