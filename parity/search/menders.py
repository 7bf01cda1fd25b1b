"""Finds the changes under which the engine gets one mistake's frame right. They are nominees, not proof."""

import bisect
import functools
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct

from parity.search.bench import FAR, MOST_COST, NEAR, USUAL, Bench, Probe
from parity.search.boards import Pieces
from parity.search.candidates import AS_GIVEN, CandidateValue, Change, in_force
from parity.search.effects import acting_in_replay, acting_in_windows
from parity.search.groups import joined, masked

LOOK_AHEAD = (1, 2, 4, 8, 16, 32, 64, 128, 256)  # frames
MOST_CONTEXTS = 6  # changes beside which a second one is looked for
MOST_JOINED = 3


class Mender(Struct, frozen=True):
    change: Change
    left: int  # facts that are still wrong on the frame, and were right on the one before
    lasts: int  # of the `LOOK_AHEAD` frames, how many stay as good, with nothing put right

    @property
    def rank(self) -> tuple[int, int]:
        return self.left, -self.lasts


class Nominees(Struct, frozen=True):
    tick: int
    menders: list[Mender]  # the best first
    breakers: list[CandidateValue]  # they spoil the frames before it, or the engine refuses them
    hidden: bool  # whether the recording hides a part of the battle before it


class _Spot:
    """The frame of a mistake and the one before it, from one starting tick; None is a plain replay."""

    def __init__(self, bench: Bench, frame: int, start: int | None) -> None:
        self._bench, self._frame, self._start = bench, frame, start
        self.is_plain = start is None
        self._ticks = bench.ticks[max(frame - 1, 0) : frame + 1]
        self._probe = self._probe_of(self._ticks)
        self.boards = self._probe(())

    def _probe_of(self, ticks: Sequence[int]) -> Probe:
        if self._start is None:
            return self._bench.plain(ticks)
        return self._bench.window(self._start, ticks, free_from=self._ticks[0])

    def acting(self, candidates: Iterable[CandidateValue], beside: Change, unmask: bool) -> list[Change]:
        keys, before = {candidate.key for candidate in beside}, self._probe(beside)
        others: list[Change] = [(candidate,) for candidate in candidates if candidate.key not in keys]

        def acts(change: Change) -> bool:
            return self._probe((*beside, *change)) != before

        found = self._bench.acting(others, acts)
        if unmask:
            known = set(joined(found))
            found += masked([change for change in others if known.isdisjoint(change)], acts)
        return [(*beside, *change) for change in found]

    def refuses(self, change: Change) -> bool:
        return self._probe(change) is None

    def _wrong_before(self, boards: Sequence[Pieces]) -> int:
        return len(self._bench.recorded.wrong(self._ticks[0], boards[0])) if len(boards) > 1 else 0

    def breaks(self, change: Change) -> bool:
        boards = self._probe(change)
        return boards is None or self._wrong_before(boards) > self._wrong_before(self.boards or ())

    def gap(self, change: Change) -> int:
        return self._bench.recorded.gap(self._ticks[-1], (self._probe(change) or ((),))[-1])

    def mender(self, change: Change) -> Mender | None:
        boards, recorded = self._probe(change), self._bench.recorded
        if boards is None or self.boards is None or self.breaks(change):
            return None
        wrong = recorded.wrong(self._ticks[-1], boards[-1])
        if not wrong < recorded.wrong(self._ticks[-1], self.boards[-1]):
            return None
        ticks = self._bench.ticks
        later = [ticks[self._frame + ahead] for ahead in LOOK_AHEAD if self._frame + ahead < len(ticks)]
        ahead = (self._probe_of(later)(change) if later else None) or ()
        good = [len(recorded.wrong(t, board)) <= len(wrong) for t, board in zip(later, ahead, strict=False)]
        left = max(len(wrong) - self._wrong_before(self.boards), 0)
        return Mender(change, left, [*good, False].index(False))


class _Search:
    def __init__(self, bench: Bench, tick: int, horizon: int) -> None:
        self._bench, self._first = bench, tick <= horizon
        self._spoils = functools.cache(lambda change: bool(acting_in_replay(bench, [change], horizon - 1)))
        self._frame = bisect.bisect_left(bench.ticks, tick)
        self.hidden = not bench.shows_all_before(self._frame)
        self.menders: dict[Change, Mender] = {}
        self.breakers: set[CandidateValue] = set()
        self._refused: set[CandidateValue] = set()
        self._spot = functools.cache(functools.partial(_Spot, bench, self._frame))  # keeps what it has probed
        self._movers: dict[Change, _Spot] = {}  # they change the frame, and spoil nothing before it

    @property
    def mended(self) -> bool:
        """A window may be mended by a change that, made from tick 0, spoils the exact stretch. That is no answer."""
        return any(not mender.left and not self._spoils(mender.change) for mender in self.menders.values())

    def spot(self, reach: int | None) -> _Spot | None:
        """A window reaches back as far as its corrections are cheap. Only a first mistake needs none.

        Where the recording hides a part of the battle before a first mistake, the window is all of that battle.
        """
        bench = self._bench
        if reach is None or not bench.has_snapshots or not bench.ticks[self._frame]:
            return self._spot(None) if self._first else None
        start, cost = bench.ticks[max(self._frame - 1, 0)], 0
        if self._first and (self.hidden or not self._frame):
            start = 0
        earliest = max(start - reach, 0)
        while start > earliest and (cost := cost + bench.cost(start - 1)) <= MOST_COST:
            start -= 1
        spot = self._spot(start)
        return spot if spot.boards is not None else self.spot(None)

    def look(
        self,
        spot: _Spot | None,
        candidates: Iterable[CandidateValue],
        beside: Change = (),
        unmask: bool = False,
    ) -> list[Change]:
        if spot is None or spot.boards is None:
            return []
        movers = []
        # A snapshot may refuse what a battle takes from tick 0, such as another card table.
        wanted = (c for c in candidates if spot.is_plain or c not in self._refused)
        for change in spot.acting(wanted, beside, unmask):
            if spot.breaks(change):
                self.breakers.update(() if beside else change[-1:])
                self._refused.update(change if len(change) == 1 and spot.refuses(change) else ())
                continue
            movers.append(change)
            if not beside:
                self._movers.setdefault(change, spot)
            if change not in self.menders and (mender := spot.mender(change)):
                self.menders[change] = mender
        return movers

    def look_deeper(self, quiet: Sequence[CandidateValue], candidates: Sequence[CandidateValue]) -> None:
        """Each step is dearer than the one before, and is taken only if nothing has mended it yet."""
        loud = sorted(set(candidates) - set(quiet))
        steps: list[Callable[[], object]]
        if not self._bench.has_snapshots:
            steps = [
                lambda: self.look(self.spot(NEAR), loud),
                lambda: self.look(self.spot(NEAR), quiet, unmask=True),
                lambda: self._look_for_pairs(self._harmless(quiet)),
            ]
        else:
            steps = [
                lambda: self.look(self.spot(NEAR), loud),
                lambda: self.look(self.spot(USUAL), quiet, unmask=True),
                # A switch in mid-battle can itself spoil things, as when a charge is counted in other units.
                lambda: self.look(
                    self.spot(FAR), [c for c in candidates if c in self.breakers or c not in loud]
                ),
                lambda: self._look_for_pairs(self._harmless(quiet)),
            ]
            if self._first:
                steps.append(lambda: self.look(self.spot(None), self._for_plain_replay(quiet, candidates)))
        for step in steps:
            if not self.mended:
                step()

    def _harmless(self, quiet: Sequence[CandidateValue]) -> list[CandidateValue]:
        return list(dict.fromkeys([*(c for c in quiet if c not in self.breakers), *joined(self._movers)]))

    def _for_plain_replay(
        self, quiet: Sequence[CandidateValue], candidates: Sequence[CandidateValue]
    ) -> list[CandidateValue]:
        """Those that no window saw act, and the ledger's own values whatever a window said of them."""
        ledger = self._bench.engine.ledger
        seen = {*self.breakers, *joined(self._movers)}
        unseen = [(candidate,) for candidate in quiet if candidate not in seen]
        # Most of the rest spoil the exact stretch somewhere, which windows find out far sooner than replays.
        spoilers = acting_in_windows(self._bench, unseen, 0, self._bench.ticks[self._frame] - 1)
        still = set(joined(set(unseen) - set(spoilers)))
        return [c for c in candidates if c in still or c.text == AS_GIVEN or c == in_force(ledger, {}, c.key)]

    def _look_for_pairs(self, candidates: Sequence[CandidateValue]) -> None:
        """Beside each change that moves something here, the nearest first, and on from there while it helps."""
        nearest = sorted(self._movers.items(), key=lambda mover: (mover[1].gap(mover[0]), mover[0]))
        for context, spot in nearest[:MOST_CONTEXTS]:
            while not self.mended and len(context) < MOST_JOINED:
                best = min(self.look(spot, candidates, context), key=spot.gap, default=context)
                if spot.gap(best) >= min(spot.gap(context), spot.gap(())):
                    break
                context = best


def find_menders(
    bench: Bench,
    tick: int,
    horizon: int,
    candidates: Sequence[CandidateValue],
    breakers: Collection[CandidateValue],
    deep: bool,
) -> Nominees:
    """`breakers` have spoilt other places, so only a deep search tries them."""
    search = _Search(bench, tick, horizon)
    quiet = [candidate for candidate in candidates if candidate not in breakers]
    search.look(search.spot(USUAL), quiet, unmask=search.hidden and tick <= horizon)
    if deep:
        search.look_deeper(quiet, candidates)
    menders = sorted(
        search.menders.values(), key=lambda mender: (mender.rank, len(mender.change), mender.change)
    )
    breaking = search.breakers - {candidate for mender in menders for candidate in mender.change}
    return Nominees(tick, menders, sorted(breaking), search.hidden)
