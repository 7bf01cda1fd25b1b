"""Finds the mistakes in the corrected rows, and says which rows each one holds."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from parity.diagnosis.faults.grouping import group_slips
from parity.diagnosis.history import BITS, CONDUCT, POSITION, PRESENCE
from parity.diagnosis.replay.corrected_rows import LACKING, PARTS, CorrectedRows, Sizes
from parity.diagnosis.replay.slip_groups import SlipGroup, persists
from parity.diagnosis.replay.slips import Corrected, Slip
from parity.diagnosis.rules.excuses import is_wrong_amount
from parity.diagnosis.rules.judge import excuse, judge
from parity.diagnosis.rules.plays import UNSEEN
from parity.diagnosis.rules.site import Case, Site
from parity.model.findings import EXCUSES, UNKNOWN, LocalError, Mistake
from parity.model.results import PlayRow
from parity.model.script import Script
from parity.model.table import Ints, Table
from parity.scoring.pairing import Pairs

NO_MISTAKE = -1
ONE_SIDED = ("missing", "extra", "killed", "spared")
KIND_BITS = {"position": POSITION, "birth": POSITION} | BITS | dict.fromkeys(ONE_SIDED, PRESENCE)
# The parts of a row's size that each kind of slip accounts for.
KIND_PARTS = {
    kind: [k for k, part in enumerate(PARTS) if part & bits]
    for kind, bits in (KIND_BITS | {"hp": ~(CONDUCT | PRESENCE), "birth": ~0}).items()
}


class Diagnosis:
    """One battle's corrected rows, each with its size and the mistake that holds it.

    `free` has the free replay's pairs, which are needed where the corrected one did not begin on the first frame.
    `first` is the mistake that the free replay begins with. It stands, so that `run` and `diagnose` say the same.
    """

    def __init__(
        self,
        corrected: Corrected,
        script: Script,
        truth: Table,
        plays: Sequence[PlayRow],
        free: Pairs | None = None,
        first: Mistake | None = None,
    ) -> None:
        self.rows, self._corrected = CorrectedRows.of(corrected, truth, free), corrected
        self._history = history = self.rows.history
        shots = {slip.frame: slip.shots for slip in corrected.slips}
        self.case = Case(history, script, plays, corrected.engine_end, None, True, corrected.added, shots)
        for shot in corrected.seen_shots:
            self.case.seen_shots.setdefault(history.frame_of(shot.tick + 1), []).append(shot)
        may_excuse = script.gaps or self.case.drawing or any(p.uncertain or p.assumed for p in plays)
        groups = group_slips(
            corrected,
            truth,
            excuse_of=lambda slip: excuse(self._site(slip)) if may_excuse else None,
            is_inexcusable=lambda slip: is_wrong_amount(self._site(slip)),
        )
        self._begun_late = any(play.tick < history.ticks[0] for play in plays)
        self._groups = self._with_ends_joined(groups)
        self._first = first if first and self._put_first(first) else None
        self._holders = np.full((len(PARTS), len(history.differs)), NO_MISTAKE)  # of each part of each row
        self._stand_in = np.zeros(len(history.differs), bool)
        for number, group in enumerate(self._groups):
            self._hold(number, group)

    def _site(self, slip: Slip) -> Site:
        row = self.rows.row_of(slip)
        differs = self._history.bits[row]
        if slip.kind not in ("hp", "birth") and not differs & PRESENCE:
            differs &= CONDUCT
        return Site(
            self.case, row, differs if slip.kind == "birth" and differs else differs | KIND_BITS[slip.kind]
        )

    def _with_ends_joined(self, groups: list[SlipGroup]) -> list[SlipGroup]:
        """All that differs on a first frame in mid-battle is one mistake, and so is all past the engine's end."""
        corrected, ticks = self._corrected, self._history.ticks
        unseen = [group for group in groups if self._begun_late and not group.slips[0].frame]
        groups = [_joined(unseen), *groups[len(unseen) :]] if unseen else groups
        if corrected.engine_end is None:
            return groups
        frame = self._history.frame_of(corrected.engine_end + 1)
        before = [group for group in groups if group.slips[0].frame < frame]
        if len(before) == len(groups) and corrected.boards[frame] == corrected.boards[-1]:
            return groups
        shown_on = next(k for k in range(frame, len(ticks)) if corrected.boards[k])
        entity, recorded = next(iter(corrected.boards[shown_on].items()))
        end = SlipGroup([Slip(shown_on, "position", entity, recorded, None)])
        return [*before, _joined([end, *groups[len(before) :]])]

    def _is_the_end(self, group: SlipGroup) -> bool:
        end = self._corrected.engine_end
        return end is not None and any(self._history.ticks[slip.frame] > end for slip in group.slips[:1])

    def _hold(self, number: int, group: SlipGroup) -> None:
        """A mistake holds its slips' rows, and those on which a unit goes on being one-sided or a stand-in."""
        history = self._history
        for slip in (*group.slips, *group.consequences):
            row = self.rows.row_of(slip)
            if slip.kind in ONE_SIDED:
                rest = slice(row, history.bounds[history.tracks.track[row] + 1])
                self._stand_in[rest] |= slip.kind == "missing" and slip.entity in self._corrected.added
                one_sided = np.logical_and.accumulate(history.differs[rest] & PRESENCE > 0)
                self._holders[0, rest][one_sided | self._stand_in[rest]] = number
            else:
                for part in KIND_PARTS[slip.kind]:
                    if self._holders[part, row] == NO_MISTAKE:
                        self._holders[part, row] = number
        if self._is_the_end(group):
            self._holders[:, history.tracks.frame >= group.slips[0].frame] = number

    def _put_first(self, first: Mistake) -> bool:
        """Puts the first mistake's group in front. Pairing units anew on each frame may have left it without one."""
        frame, groups = self._history.frame_of(first.tick), self._groups
        if not groups or (self._begun_late and not frame):
            return False
        tied = [group for group in groups if group.slips[0].frame == frame]
        held = (g for g in tied if any(s.entity == first.track for s in (*g.slips, *g.consequences)))
        own = next(held, tied[0] if tied else SlipGroup([]))
        own.excuse = first.cause if first.cause in EXCUSES else None
        self._groups = [own, *(group for group in groups if group is not own)]
        return True

    @cached_property
    def excuses(self) -> list[str | None]:
        """For each mistake, its cause if that is no fault of the engine."""
        return [group.excuse for group in self._groups]

    @cached_property
    def holder(self) -> Ints:
        """For each row, the place among the mistakes of the one that holds most of it."""
        part = np.where(self._holders == NO_MISTAKE, -1, self._held).argmax(axis=0)
        return np.asarray(self._holders[part, np.arange(len(part))])

    @cached_property
    def _held(self) -> Sizes:
        """What each part of each row adds to its mistake. A stand-in is our doing, so the engine lacks that unit."""
        parts = self.rows.differences * ~self._stand_in
        parts[0] += self._stand_in * (LACKING - self.rows.withheld)
        return np.asarray(parts * np.array([not cause for cause in self.excuses] + [False])[self._holders])

    @cached_property
    def sizes(self) -> Sizes:
        """By row. Those past the last frame that the engine plays are rows that it lacks, unless it rightly ended."""
        corrected = self._corrected
        unplayed = (self._history.tracks.frame >= corrected.frames) & (corrected.engine_end is None)
        return np.where(unplayed, LACKING, self._held.sum(axis=0) + self.rows.withheld)

    def local_error(self) -> LocalError:
        return LocalError(float(self.sizes.sum()), len(self._history.truth))

    def card_errors(self) -> dict[str, LocalError]:
        """By the card that the rows are of, which need not be their culprit."""
        tracks = self._history.tracks
        sizes = np.bincount(tracks.track, self.sizes).tolist()
        rows = np.bincount(tracks.track[tracks.recorded_rows >= 0], minlength=len(sizes)).tolist()
        errors: dict[str, LocalError] = {}
        for entity, size, count in zip(tracks.entities, sizes, rows, strict=True):
            errors[entity.card] = errors.get(entity.card, LocalError()) + LocalError(size, count)
        return dict(sorted(errors.items()))

    def mistakes(self) -> list[Mistake]:
        sizes = np.bincount(self._holders.ravel() + 1, self._held.ravel(), len(self._groups) + 1)[1:].tolist()
        return [replace(self._mistake(k, group), size=sizes[k]) for k, group in enumerate(self._groups)]

    def _mistake(self, number: int, group: SlipGroup) -> Mistake:
        if self._first and not group.slips:
            return self._first
        ticks, slip = self._history.ticks, group.slips[0]
        mistake = self._first if self._first and not number else judge(self._site(slip))
        if self._begun_late and not slip.frame:
            mistake = replace(
                mistake, card=UNKNOWN, cause=UNKNOWN, summary=UNSEEN, quantity=None, ratio=None, suspects=[]
            )
        if self._is_the_end(group):
            return replace(mistake, end=ticks[-1], uncorrected="the engine plays no further")
        return replace(
            mistake,
            end=ticks[group.slips[-1].frame],
            consequences=len(group.consequences),
            uncorrected=self._uncorrected(group),
        )

    def _uncorrected(self, group: SlipGroup) -> str | None:
        history, corrected, slips = self._history, self._corrected, (*group.slips, *group.consequences)
        for slip in slips:
            if slip.kind in ("missing", "killed") and slip.entity is not None:
                name, last = self.case.name(slip.entity), int(history.truth.seen_ticks[1][slip.entity])
                if slip.entity in corrected.lacking.get(history.frame_of(last), ()):
                    return f"the engine lacks the recorded {name} from tick {history.ticks[slip.frame]} to {last}"
                if slip.kind == "missing" and slip.entity in corrected.added:
                    return f"the engine goes on with a stand-in for the recorded {name}"
        first = slips[0]
        again = (s for s in slips if (s.kind, s.entity, s.frame) == ("hp", first.entity, first.frame + 1))
        if any(persists(first, slip, history.truth) for slip in again):
            return "the engine did not take the correction of its hp"
        return None


def _joined(groups: Sequence[SlipGroup]) -> SlipGroup:
    """The first of them, with the others for its consequences."""
    rest = [slip for group in groups[1:] for slip in (*group.slips, *group.consequences)]
    return SlipGroup(groups[0].slips, groups[0].consequences + rest)
