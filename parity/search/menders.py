"""Finds the changes under which the engine gets one mistake's frame right. A window is no proof, so nor are they.

On the way it learns which candidates are **harmful**: they make something wrong before the mistake, or the engine
refuses them. Each of those would split a group at every mistake, so from then on only a deep search tries them.
"""

import bisect
import functools
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from parity.search.boards import Pieces
from parity.search.candidates import AS_GIVEN, CandidateValue, Change, in_force
from parity.search.effects import acting_before, acting_in_windows
from parity.search.groups import MOST_TOGETHER, acting, joined, masked
from parity.search.replays import MOST_COST, Probe, Replays
from parity.search.survey import BattleSurvey

NEAR, USUAL, FAR = 10, 40, 400  # ticks that a window reaches back
LOOK_AHEAD = (1, 2, 4, 8, 16, 32, 64, 128, 256)  # frames
MOST_PAIRED = 6  # changes beside which a second one is looked for


class Mender(Struct, frozen=True):
    change: Change
    left: int  # facts that are still wrong on the frame, and were right on the one before
    lasts: int  # of the `LOOK_AHEAD` frames, how many stay as good, with nothing put right

    @property
    def rank(self) -> tuple[int, int]:
        return self.left, -self.lasts


class Searched(Struct, frozen=True):
    """What the search of one mistake finds."""

    tick: int
    deep: bool
    menders: list[Mender]  # the best first
    harmful: list[CandidateValue]
    hidden: bool  # whether the recording hides a part of the battle before it


def find_menders(
    replays: Replays,
    ticks: Sequence[int],
    survey: BattleSurvey,
    candidates: Sequence[CandidateValue],
    harmful: Collection[CandidateValue],
    deep: bool,
) -> list[Searched]:
    """For each of the survey's mistakes that begins on one of `ticks`."""
    replays.corrections, harmful, found = dict(survey.corrections), set(harmful), []
    for tick in ticks:
        search = _Search(replays, tick, survey.horizon)
        usual = [candidate for candidate in candidates if candidate not in harmful]
        search.look(search.view(USUAL), usual, unmask=search.hidden and search.is_first)
        if deep:
            search.look_deeper(usual, candidates)
        menders = sorted(search.menders.values(), key=lambda one: (one.rank, len(one.change), one.change))
        learnt = sorted(search.harmful - set(joined(search.menders)))
        harmful.update(learnt)
        found.append(Searched(tick, deep, menders, learnt, search.hidden))
    return found


class _View:
    """A mistake's frame and the one before it: in a window from the tick `start`, or with None in a plain replay."""

    def __init__(self, replays: Replays, frame: int, start: int | None) -> None:
        self._replays, self._frame, self.start = replays, frame, start
        self._ticks = replays.ticks[max(frame - 1, 0) : frame + 1]
        self.boards = self._probe(self._ticks)

    def _probe(self, ticks: Sequence[int]) -> Probe:
        if self.start is None:
            return self._replays.plain(ticks)
        return self._replays.window(self.start, ticks, free_from=self._ticks[0])

    def _wrong_before(self, boards: Sequence[Pieces] | None) -> int:
        return len(self._replays.recorded.wrong(self._ticks[0], boards[0])) if boards and self._frame else 0

    def harms(self, change: Change) -> bool:
        boards = self.boards(change)
        return boards is None or self._wrong_before(boards) > self._wrong_before(self.boards(()))

    def gap(self, change: Change) -> int:
        boards = self.boards(change)
        return self._replays.recorded.gap(self._ticks[-1], boards[-1] if boards else ())

    def mender(self, change: Change) -> Mender | None:
        """If it puts something right on the mistake's frame, and nothing wrong."""
        before, after, wrong_on = self.boards(()), self.boards(change), self._replays.recorded.wrong
        assert before and after
        wrong = wrong_on(self._ticks[-1], after[-1])
        if not wrong < wrong_on(self._ticks[-1], before[-1]):
            return None
        ticks, lasts = self._replays.ticks, 0
        later = [ticks[self._frame + ahead] for ahead in LOOK_AHEAD if self._frame + ahead < len(ticks)]
        boards = self._probe(later)(change) if later else None
        while boards and lasts < len(later) and len(wrong_on(later[lasts], boards[lasts])) <= len(wrong):
            lasts += 1
        return Mender(change, max(len(wrong) - self._wrong_before(before), 0), lasts)


class _Search:
    def __init__(self, replays: Replays, tick: int, horizon: int) -> None:
        self._replays, self._frame = replays, bisect.bisect_left(replays.ticks, tick)
        self.is_first, self.hidden = tick <= horizon, replays.recorded.hides_before(self._frame, USUAL)
        self.menders: dict[Change, Mender] = {}
        self.harmful: set[CandidateValue] = set()
        self._refused: set[CandidateValue] = set()
        self._acting: dict[Change, _View] = {}  # those that change the frame and harm nothing, with where
        self._view_from = functools.cache(functools.partial(_View, replays, self._frame))
        self._shortens_horizon = functools.cache(
            lambda change: bool(acting_before(replays, [change], horizon))
        )

    def _is_mended(self) -> bool:
        """A window may be mended by a change that shortens the horizon when made from tick 0. That is no answer."""
        return any(not one.left and not self._shortens_horizon(one.change) for one in self.menders.values())

    def view(self, reach: int | None) -> _View | None:
        """A window reaches back as far as its corrections are cheap. A plain replay reaches only a first mistake.

        Where the recording hides a part of the battle before a first mistake, the window is all of that battle.
        """
        replays = self._replays
        if reach is None or not replays.has_snapshots or not replays.ticks[self._frame]:
            return self._view_from(None) if self.is_first else None
        start, cost = replays.ticks[max(self._frame - 1, 0)], 0
        if self.is_first and (self.hidden or not self._frame):
            start = 0
        earliest = max(start - reach, 0)
        while start > earliest and (cost := cost + replays.cost(start - 1)) <= MOST_COST:
            start -= 1
        view = self._view_from(start)
        return view if view.boards(()) else self.view(None)

    def look(
        self,
        view: _View | None,
        candidates: Iterable[CandidateValue],
        beside: Change = (),
        unmask: bool = False,
    ) -> list[Change]:
        """Tries each candidate beside a change, notes what it finds, and gives those that act and harm nothing."""
        if view is None or not view.boards(()):
            return []
        # A snapshot may refuse what a battle takes from tick 0, such as another card table.
        keys, refused = {one.key for one in beside}, self._refused if view.start is not None else set()
        changes: list[Change] = [(one,) for one in candidates if one.key not in keys and one not in refused]

        def acts(change: Change) -> bool:
            return view.boards((*beside, *change)) != view.boards(beside)

        found, harmless = acting(changes, acts), []
        if unmask:
            seen = set(joined(found))
            found += masked([change for change in changes if seen.isdisjoint(change)], acts)
        for change in ((*beside, *change) for change in found):
            if not view.harms(change):
                harmless.append(change)
                if change not in self.menders and (mender := view.mender(change)):
                    self.menders[change] = mender
            elif not beside:
                self.harmful.add(change[-1])
                if len(change) == 1 and view.boards(change) is None:
                    self._refused.update(change)
        if not beside:
            self._acting = dict.fromkeys(harmless, view) | self._acting
        return harmless

    def look_deeper(self, usual: Sequence[CandidateValue], candidates: Sequence[CandidateValue]) -> None:
        """Each step is dearer than the one before, and is taken only if nothing has mended it yet."""
        left_out, in_windows = sorted(set(candidates) - set(usual)), self._replays.has_snapshots
        if not self._is_mended():
            self.look(self.view(NEAR), left_out)
        if not self._is_mended():
            self.look(self.view(USUAL), usual, unmask=True)
        if in_windows and not self._is_mended():
            # What seemed harmful here may have been switched in too late.
            self.look(self.view(FAR), [c for c in candidates if c in self.harmful or c not in left_out])
        if not self._is_mended():
            self._look_for_pairs(usual)
        if in_windows and self.is_first and not self._is_mended():
            self.look(self.view(None), self._for_plain_replay(usual, candidates))

    def _look_for_pairs(self, usual: Sequence[CandidateValue]) -> None:
        """Beside each change that acts here, the nearest to the recording first, and on from there while it helps."""
        others = list(dict.fromkeys([*(c for c in usual if c not in self.harmful), *joined(self._acting)]))
        nearest = sorted(self._acting, key=lambda change: (self._acting[change].gap(change), change))
        for change in nearest[:MOST_PAIRED]:
            view = self._acting[change]
            while not self._is_mended() and len(change) < MOST_TOGETHER:
                best = min(self.look(view, others, change), key=view.gap, default=change)
                if view.gap(best) >= min(view.gap(change), view.gap(())):
                    break
                change = best

    def _for_plain_replay(
        self, usual: Sequence[CandidateValue], candidates: Sequence[CandidateValue]
    ) -> Iterator[CandidateValue]:
        """Those that no window saw act, and the ledger's own values whatever a window said of them."""
        replays, seen = self._replays, {*self.harmful, *joined(self._acting)}
        unseen = [(candidate,) for candidate in usual if candidate not in seen]
        # Many of those act earlier in the battle, which windows find out far sooner than plain replays.
        earlier = acting_in_windows(replays, unseen, 0, replays.ticks[self._frame] - 1)
        idle = set(joined(set(unseen) - set(earlier)))
        ledger = replays.engine.ledger
        return (c for c in candidates if c in idle or c.text == AS_GIVEN or c == in_force(ledger, {}, c.key))
