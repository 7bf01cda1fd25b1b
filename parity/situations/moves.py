"""What the recording and the engine each did on a corrected row. Both begin from the recorded frame before."""

from functools import cached_property

import numpy as np

from parity.diagnosis.history import COLUMN_NAMES, ENGINE, RECORDED, SOURCES
from parity.diagnosis.rules.site import Case
from parity.hits.blows import Blow
from parity.model import game
from parity.model.table import ABSENT, Ints, Mask, picked
from parity.situations.situation import SituationColumn, Situations, Texts, of_targets, where_known

DEEDS = ("absent", "stood", "walked", "attacked", "deployed", "jumped", "tunnelled")
GONE, STOOD, WALKED = range(3)
DEED_OF_STATE = {
    game.ATTACKING: "attacked",
    game.DEPLOYING: "deployed",
    game.WAITING: "deployed",
    game.JUMPING: "jumped",
    game.UNDERGROUND: "tunnelled",
}
EVENTS = {
    "birth": "its first row",
    "death": "its last row",
    "hit": "it loses more hp than age takes",
    "target": "it takes another target, or drops one",
    "state": "it goes into another state",
    "target died": "the first row without the unit that it targeted",
}


def event_bit(event: str, source: int) -> int:
    return 1 << (len(SOURCES) * list(EVENTS).index(event) + source)


class Moves:
    """Each array is by the rows of `history`. A `source` is `RECORDED` or `ENGINE`."""

    def __init__(self, case: Case) -> None:
        self.history, self._blows = case.history, case.blows
        self._situations = Situations(case.history.truth, case.script, case.blows.field.fighters)

    @cached_property
    def _is_first(self) -> Mask:
        return np.asarray(np.diff(self.history.tracks.track, prepend=-1) != 0)

    def _earlier(self, values: Ints, filler: int = ABSENT) -> Ints:
        """On the unit's row before."""
        return np.where(self._is_first, filler, np.roll(values, 1))

    @cached_property
    def _before(self) -> Ints:
        """The recording's row of the frame before, or -1."""
        return self._earlier(self.history.tracks.recorded_rows, -1)

    def _had(self, values: Ints) -> Ints:
        """Those of the recording's rows, on the frame before."""
        return picked(values.astype(np.int32, copy=False), self._before, ABSENT)

    def situation(self, column: SituationColumn) -> Ints | Texts:
        truth, rows = self.history.truth, self._before
        if column.lasting:
            rows = picked(truth.bounds[:-1], np.minimum(self.history.tracks.track, len(truth.entities)), -1)
        values = column.values(self._situations)
        if isinstance(values, Texts):
            return Texts(values.names, picked(values.at, rows, -1))
        return picked(values.astype(np.int32, copy=False), rows, ABSENT)

    @cached_property
    def elapsed(self) -> Ints:
        tick = self.history.truth.ticks[self.history.tracks.frame]
        return where_known(self._before >= 0, tick - np.roll(tick, 1))

    def differs(self) -> Texts:
        sets, at = np.unique(self.history.differs, return_inverse=True)
        names = [[name for bit, name in COLUMN_NAMES.items() if bits & bit] for bits in sets.tolist()]
        return Texts([" ".join(some) or None for some in names], at)

    @cached_property
    def _moves(self) -> list[tuple[Ints, Ints]]:
        """By source, along x and y. They are 0 where they are not known."""
        return [(-self._fall(source, "x", 0), -self._fall(source, "y", 0)) for source in SOURCES]

    def _fall(self, source: int, name: str, unknown: int = ABSENT) -> Ints:
        """By how much a column is below what the recording had on the frame before."""
        had, has = self._had(self.history.truth[name]), self.history.column(source, name)
        return np.where((had != ABSENT) & (has != ABSENT), had - has, unknown)

    def step(self, source: int) -> Ints:
        steps = np.round(np.hypot(*self._moves[source]) / np.maximum(self.elapsed, 1)).astype(np.int32)
        return where_known(self.history.has_row(source) & (self._before >= 0), steps)

    def heading(self, source: int) -> Ints:
        dx, dy = self._moves[source]
        return where_known((dx | dy) != 0, np.round(np.degrees(np.arctan2(dy, dx))).astype(np.int32) % 360)

    @cached_property
    def lost(self) -> list[Ints]:
        """By source."""
        losses = ((self._fall(source, "hp"), self._fall(source, "shield")) for source in SOURCES)
        return [np.where((hp == ABSENT) | (shield == ABSENT), hp, hp + shield) for hp, shield in losses]

    def _deeds(self, source: int) -> Ints:
        (dx, dy), state = self._moves[source], self.history.column(source, "state")
        deeds = np.where(dx | dy, WALKED, STOOD)
        for number, deed in DEED_OF_STATE.items():
            deeds[state == number] = DEEDS.index(deed)
        return np.where(self.history.has_row(source), deeds, GONE)

    @cached_property
    def did(self) -> list[Texts]:
        return [Texts(DEEDS, self._deeds(source)) for source in SOURCES]

    def did_next(self, source: int) -> Texts:
        """Not known past the last frame that a table has, nor where the recording may only have lost the unit."""
        history, tracks = self.history, self.history.tracks
        truth, table = history.truth, history.engine if source else history.truth
        is_last = np.roll(self._is_first, -1)
        deeds = np.where(is_last, GONE, np.roll(self.did[source].at, -1))
        next_tick = truth.ticks.take(tracks.frame + 1, mode="clip")
        may_live = next_tick <= picked(
            truth.possible_ticks[1], np.minimum(tracks.track, len(truth.entities)), -1
        )
        unknown = (is_last & may_live) | (tracks.frame >= table.frame.max(initial=0))
        return Texts(DEEDS, np.where(unknown, -1, deeds))

    def target_card(self, source: int) -> Texts:
        return of_targets(
            [entity.card for entity in self.history.entities], self.history.column(source, "target")
        )

    @cached_property
    def _hit(self) -> list[Mask]:
        entity = np.where(self._before >= 0, self.history.tracks.track, -1)
        return [self._situations.is_hit(entity, lost, self.elapsed) for lost in self.lost]

    @cached_property
    def _blow_on(self) -> dict[int, Blow]:
        """By row: the blow by which the two losses differ, or the largest where they do not."""
        tracks, found = self.history.tracks, {}
        both_had = (self._before >= 0) & (self._earlier(tracks.engine_rows, -1) >= 0)
        dies_in_one = both_had & (self.history.has_row(RECORDED) != self.history.has_row(ENGINE))
        for row in np.flatnonzero(self._hit[RECORDED] | self._hit[ENGINE] | dies_in_one).tolist():
            victim, frame = int(tracks.track[row]), int(tracks.frame[row])
            shown, dealt = (None if lost[row] == ABSENT else int(lost[row]) for lost in self.lost)
            comparable = dies_in_one[row] or None not in (shown, dealt)
            blow = self._blows.culprit(victim, frame, shown, dealt) if comparable else None
            blows = [blow] if blow else self._blows.dealers(victim, frame, shown or 0)
            if blows and blows[0].dealer != victim:
                found[row] = blows[0]
        return found

    def hit_by(self) -> Texts:
        at = np.full(len(self._before), -1)
        at[list(self._blow_on)] = np.arange(len(self._blow_on))
        return Texts([blow.card for blow in self._blow_on.values()], at)

    def dealer(self) -> Ints:
        dealers = [ABSENT if blow.dealer is None else blow.dealer for blow in self._blow_on.values()]
        return picked(np.array(dealers, np.int32), self.hit_by().at, ABSENT)

    def _target_died(self, source: int) -> Mask:
        """Its recorded target was on the board a frame ago, and now this table lacks that."""
        history, truth, frame = self.history, self.history.truth, self.history.tracks.frame
        aim = np.where(self._had(truth.target_row) >= 0, self._had(truth["target"]), -1)
        lives = truth.ticks[frame] <= picked(truth.possible_ticks[1], aim, -1)
        if source == ENGINE:
            entity_of = np.full(len(history.entities), -1)
            entity_of[history.tracks.of_engine] = np.arange(len(history.engine.entities))
            had, has = (history.engine.row_at(picked(entity_of, aim, -1), f) >= 0 for f in (frame - 1, frame))
            unseen = lives & (truth.row_at(aim, frame) < 0)
            return np.asarray(had & ~has & ~unseen)
        return np.asarray((aim >= 0) & ~lives)

    def _events(self, source: int) -> dict[str, Mask]:
        """A target that the engine was only given by a correction is no event of its own."""
        history = self.history
        has_row, aim, state = (
            history.has_row(source),
            history.column(source, "target"),
            history.column(source, "state"),
        )
        had_row = self._earlier(has_row.astype(np.int32), 0) > 0
        shown = {
            "birth": ~had_row & (history.tracks.frame > 0),
            "death": self.did_next(source).at == GONE,
            "hit": self._hit[source],
            "target": had_row & (aim != self._earlier(aim)) & (aim != self._had(history.truth["target"])),
            "state": had_row & (state != self._earlier(state)),
            "target died": self._target_died(source),
        }
        return {event: marked & has_row for event, marked in shown.items()}

    def events(self) -> Ints:
        """The sum of their bits."""
        bits = np.zeros(len(self._before), np.int32)
        for source in SOURCES:
            for event, marked in self._events(source).items():
                bits[marked] |= event_bit(event, source)
        return bits
