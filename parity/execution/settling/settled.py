"""What a run settled: in its rows of plays, in words, and as the script that it played."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from parity.execution.settling.effects import Attempt
from parity.execution.settling.values import in_doubt
from parity.model.results import PlayRow
from parity.model.script import Play, PlayResult, Script
from parity.scoring.score import play_row

DEFAULT = "the default"


def in_order(script: Script, plays: Sequence[Play]) -> Script:
    return replace(script, plays=sorted(plays, key=lambda play: (play.tick, play.turn)))


def play_rows(attempt: Attempt, settled: Mapping[Play, Play], cleared: Play | None) -> list[PlayRow]:
    """A settled play is in doubt no longer. One whose open values all disagree is, whatever its fixture says.

    `settled` gives the fixture's play for each settled one. The open values of `cleared` excuse nothing.
    """
    rows = []
    for play, result in zip(attempt.script.plays, attempt.played.plays, strict=False):
        row = play_row(play, result)
        if play in settled:
            row = replace(row, settled=_changes(settled[play], play), uncertain=None, assumed=None)
        elif values := in_doubt(play):
            why = row.uncertain or f"its {' or '.join(values)} is open, and no value agrees"
            row = replace(row, uncertain=why, doubted=() if play == cleared else values)
        rows.append(row)
    return rows


def rows_again(script: Script, rows: Sequence[PlayRow], results: Sequence[PlayResult]) -> list[PlayRow]:
    """The rows of a settled script that is played again. Each is as much in doubt as in `rows`.

    A play that was refused then may be taken now, as on a corrected board.
    """
    return [
        replace(
            play_row(play, result), uncertain=row.uncertain, doubted=row.doubted, matters_to=row.matters_to
        )
        for play, row, result in zip(script.plays, rows, results, strict=False)
    ]


def _changes(listed: Play, taken: Play) -> dict[str, tuple[Any, Any]]:
    """By field: the fixture's value, and the one taken."""
    before, after = ({**play.as_command(), "turn": play.turn} for play in (listed, taken))
    return {name: (before[name], after[name]) for name in before if before[name] != after[name]}


def _as_listed(row: PlayRow) -> PlayRow:
    """With its fixture's tick, card and kind."""
    changes = (row.settled or {}).items()
    return replace(row, **{name: old for name, (old, _) in changes if name in ("tick", "card", "kind")})


def settled_values(rows: Sequence[PlayRow]) -> dict[str, str]:
    """What a run settled, in words: `{"side 0's Zap of tick 62": "level 11 to 13"}`. A play has its fixture's tick."""
    words = {}
    for row in map(_as_listed, rows):
        if row.settled is not None:
            what = row.card if row.kind == "card" else f"{row.card} {row.kind}"
            changes = ", ".join(f"{name} {old} to {new}" for name, (old, new) in sorted(row.settled.items()))
            words[f"side {row.side}'s {what} of tick {row.tick}"] = changes or DEFAULT
    return words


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
    return in_order(script, plays) if any(taken.values()) else replace(script, plays=plays)
