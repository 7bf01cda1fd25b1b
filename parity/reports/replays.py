"""The replays of a saved battle that `explain` and the viewer show, and the units that a mistake is about."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from parity.diagnosis.history import TARGET, History
from parity.execution.runs import rows_file
from parity.execution.runs.saved import SavedRun
from parity.model.findings import Mistake
from parity.model.results import Battle
from parity.model.table import Entity
from parity.scoring.metrics import judge
from parity.scoring.pairing import Pairs
from parity.scoring.tracks import Tracks

MOST_PARTIES = 3
NO_CORRECTED_ROWS = (
    "The release that diagnosed this run saved no corrected rows, so what the engine did here cannot be shown. "
    "Run `parity diagnose` again."
)


@dataclass(frozen=True, eq=False)
class Replay:
    """The recording's rows beside the engine's. Only a recorded unit has the same track in both replays."""

    battle: Battle
    pairs: Pairs
    until: int  # the last tick to show
    corrected: bool = False

    @classmethod
    def free(cls, battle: Battle, life: Pairs) -> "Replay":
        return cls(battle, life, int(life.truth.ticks[-1]))

    @cached_property
    def history(self) -> History:
        engine_end = None if self.corrected else self.battle.engine_end
        return History(judge(self.pairs, engine_end), Tracks.of(self.pairs))

    def shows(self, mistake: Mistake) -> bool:
        """Whether it holds what the engine did in a mistake."""
        return self.corrected or not _is_later(self.battle, mistake)

    def parties(self, mistake: Mistake) -> list[int]:
        """The tracks that a mistake is about: the one that it shows on, then the others that have a part in it.

        Those are the units that its evidence names, the two targets if they differ, or else the culprit's nearest unit.
        """
        history, own = self.history, mistake.track
        board = history.rows_on(history.frame_of(mistake.tick))
        if own is None and self.shows(mistake):
            lone = (row for row in board.values() if history.tracks.recorded_rows[row] < 0)
            extra = (row for row in lone if self._entity(row).side == mistake.side)
            own = self._nearest(extra, mistake.on, mistake)
        if own is None or own >= len(history.entities):
            return []
        tracks = [own, *map(int, re.findall(r" #(\d+)", mistake.evidence))]
        if own in board and history.bits[board[own]] & TARGET and self.shows(mistake):
            tracks += [body.target for body in history.moment(board[own]).bodies]
        tracks = [track for track in dict.fromkeys(tracks) if 0 <= track < len(history.entities)]
        if len(tracks) == 1 and mistake.card != mistake.on:
            culprit = self._nearest(board.values(), mistake.card, mistake)
            tracks += [] if culprit is None else [culprit]
        return tracks[:MOST_PARTIES]

    def _entity(self, row: int) -> Entity:
        return self.history.entities[int(self.history.tracks.track[row])]

    def _nearest(self, rows: Iterable[int], card: str, mistake: Mistake) -> int | None:
        """Of the rows of a card, the track of the one that is nearest to a mistake's point."""
        place = mistake.x or 0, mistake.y or 0
        moments = [self.history.moment(row) for row in rows if self._entity(row).card == card]
        return min(moments, key=lambda m: math.dist(m.bodies[0].point, place)).track if moments else None


def _is_later(battle: Battle, mistake: Mistake) -> bool:
    """The two replays are one only up to the first difference."""
    return not battle.first_difference or mistake.tick > battle.first_difference.tick


def corrected_replay_of(saved: SavedRun, battle: Battle) -> Replay | None:
    """None where it has no mistake to show, or its rows were not saved, or it failed before it found a later one."""
    mistakes = battle.mistakes or []
    failed = battle.not_corrected and not any(_is_later(battle, mistake) for mistake in mistakes)
    if not mistakes or battle.local_error is None or failed:
        return None
    pairs = rows_file.decode(saved.corrected_rows(battle))
    # The file goes on past a limit of the engine's, with rows that it was never asked to play.
    played = int(pairs.engine.seen_ticks[1].max(initial=0))
    until = max(battle.until or 0, played, *(mistake.end for mistake in mistakes))
    return Replay(battle, pairs, until, corrected=True)
