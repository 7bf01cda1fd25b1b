"""The first difference, the first divergence and every episode of a free replay, each with its cause."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import asdict

from parity.diagnosis.causes import Cause, name_culprit
from parity.diagnosis.chains import Chains, ChainStep
from parity.diagnosis.history import COLUMN_NAMES, POSITION, PRESENCE, TARGET, History, Moment
from parity.diagnosis.scene import FreeReplay
from parity.diagnosis.stretches import Stretch
from parity.model import game
from parity.model.findings import UNKNOWN
from parity.model.results import Breakdown, Difference, Divergence, Episode, Link, PlayRow, Score
from parity.model.script import Script
from parity.scoring.score import Paired, score_counts

# Tracing one stretch looks at every track, so their product is bounded.
# A battle of 500 units has 4,000 stretches traced.
TRACING_BUDGET, FEWEST_TRACED = 2_000_000, 100
UNTRACED = Cause(UNKNOWN, "the battle has too many differences to trace them all")
NO_SCRIPT = Script(source_format="none")


def score_with_causes(
    paired: Paired, plays: Sequence[PlayRow], engine_end: int | None, failure: Breakdown | None = None
) -> Score:
    result, verdicts = score_counts(paired, plays, engine_end, failure), paired.life_verdicts(engine_end)
    if not verdicts.all_agree:
        history = History(verdicts, paired.tracks)
        found = Divergences(FreeReplay(history, paired.script or NO_SCRIPT, plays, engine_end))
        result.set_up = found.set_up()
        result.first_difference = found.first_difference()
        result.first_divergence = found.first_divergence()
        result.episodes = found.episodes()
        found.close()
    if failure:
        _blame_failure(result, failure)
    return result


@dataclass
class _Missed:
    """The unit-ticks not within 250 that make one episode."""

    origin: Stretch
    cause: Cause
    guess: bool = False
    diverged: bool = False
    last_frame: int = 0
    cards: Counter[str] = field(default_factory=Counter)


class Divergences:
    def __init__(self, replay: FreeReplay) -> None:
        history = replay.history
        self._replay, self._history, self._chains = replay, history, Chains(replay)
        one_sided = history.differs & PRESENCE > 0
        self._missed = one_sided | (history.apart > game.NEAR)
        first, last = history.stretches_of(one_sided)
        self._diverged = ~one_sided & (history.apart > game.FAR)
        self._diverged[first[last - first + 1 >= game.PRESENCE_FRAMES]] = True
        self._first = replay.stretches.all[0].start

    def close(self) -> None:
        """Their caches refer back to these parts, so the battle's rows would else stay until a full collection."""
        for part in (self._chains, self._replay.stretches, self._replay):
            vars(part).clear()

    def _link(self, step: ChainStep) -> Link:
        scene = self._replay.scene(step.stretch)
        column = next(bit for bit in COLUMN_NAMES if step.stretch.columns & bit)
        return Link(
            tick=scene.tick,
            track=scene.track,
            side=scene.entity.side,
            card=scene.entity.card,
            unit=scene.name,
            column=COLUMN_NAMES[column],
            detail=_detail(self._history, scene.moment, column),
            through=step.through,
        )

    def _culprit(self, stretch: Stretch, cause: Cause) -> str:
        return name_culprit(self._replay.scene(stretch), cause.name)

    def _difference(self, stretch: Stretch) -> Difference:
        cause, link = self._chains.cause(stretch), self._link(ChainStep(stretch, ""))
        return Difference(
            **asdict(link), cause=cause.name, evidence=cause.evidence, culprit=self._culprit(stretch, cause)
        )

    def _is_guess(self, chain: Sequence[ChainStep]) -> bool:
        """Only the first difference is seen to begin on a board that agrees, and only its own unit to carry it on."""
        origin = chain[0].stretch
        return origin.start > self._first or any(step.stretch.track != origin.track for step in chain)

    def set_up(self) -> list[Difference]:
        """One for each kind of unit and column."""
        firsts: dict[tuple[str, int], Stretch] = {}
        for stretch in sorted(self._replay.stretches.set_up):
            firsts.setdefault((self._history.label(stretch.track), stretch.columns), stretch)
        return [self._difference(stretch) for stretch in firsts.values()]

    def first_difference(self) -> Difference:
        return self._difference(self._chains.earliest(self._replay.stretches.begun(self._first, self._first)))

    def first_divergence(self) -> Divergence | None:
        history, rows = self._history, np.flatnonzero(self._diverged)
        if not len(rows):
            return None
        frames = history.tracks.frame[rows]
        rows = rows[frames == frames.min()]
        stretches, held = self._replay.stretches.holding(rows)
        row_of = {stretches[k]: row for k, row in zip(held.tolist(), rows.tolist(), strict=True)}
        stretch = self._chains.earliest(row_of)
        onsets, _ = history.stretches_of(self._missed)
        onset = onsets[np.searchsorted(onsets, row_of[stretch], "right") - 1]
        steps = self._chains.chain(stretch)
        chain, cause = [self._link(step) for step in steps], self._chains.cause(steps[0].stretch)
        return Divergence(
            tick=history.ticks[frames.min()],
            onset=history.ticks[history.tracks.frame[onset]],
            track=chain[-1].track,
            side=chain[-1].side,
            card=chain[-1].card,
            unit=chain[-1].unit,
            cause=cause.name,
            evidence=cause.evidence,
            culprit=self._culprit(steps[0].stretch, cause),
            guess=self._is_guess(steps),
            chain=chain,
        )

    def episodes(self) -> list[Episode]:
        history, rows = self._history, np.flatnonzero(self._missed)
        stretches, held = self._replay.stretches.holding(rows)
        lost, diverged = np.bincount(held), set(held[self._diverged[rows]].tolist())
        last_frames = np.zeros(len(lost), np.int64)
        np.maximum.at(last_frames, held, history.tracks.frame[rows].astype(np.int64))
        most = max(TRACING_BUDGET // max(len(history.entities), 1), FEWEST_TRACED)
        found: dict[object, _Missed] = {}
        for number, k in enumerate(sorted(np.flatnonzero(lost).tolist(), key=stretches.__getitem__)):
            if number < most:
                chain = self._chains.chain(stretches[k])
                origin, cause = chain[0].stretch, self._chains.cause(chain[0].stretch)
                missed = found.setdefault(self._origin_key(origin, cause), _Missed(origin, cause))
                missed.origin = self._chains.earliest({missed.origin, origin})
                missed.cause = self._chains.cause(missed.origin)
                missed.guess |= self._is_guess(chain)
            else:
                missed = found.setdefault(UNTRACED, _Missed(stretches[k], UNTRACED, guess=True))
            missed.diverged |= k in diverged
            missed.last_frame = max(missed.last_frame, int(last_frames[k]))
            missed.cards[history.entities[stretches[k].track].card] += int(lost[k])
        return sorted(map(self._episode, found.values()), key=lambda episode: (episode.start, episode.track))

    def _origin_key(self, origin: Stretch, cause: Cause) -> object:
        """Stretches with one origin are one episode. So are those of a group, such as Skeletons, that is born wrong."""
        entity = self._history.entities[origin.track]
        if cause.name in ("battle-end", "refused-play", "uncertain-play"):
            return cause.evidence
        if origin.aspect in ("birth", "pace"):
            return origin.aspect, entity.side, entity.card, self._history.born(origin.track)
        return origin

    def _episode(self, missed: _Missed) -> Episode:
        history, origin = self._history, missed.origin
        return Episode(
            start=origin.start,
            end=history.ticks[missed.last_frame],
            healed=missed.last_frame + 1 < len(history.ticks),
            diverged=missed.diverged,
            track=origin.track,
            card=history.entities[origin.track].card,
            cause=missed.cause.name,
            evidence=missed.cause.evidence,
            culprit=self._culprit(origin, missed.cause),
            guess=missed.guess,
            lost=sum(count for card, count in missed.cards.items() if card not in game.TOWER_CARDS),
            cards=dict(sorted(missed.cards.items())),
        )


def _detail(history: History, moment: Moment, column: int) -> str:
    """The two tables' values."""
    if not moment.recorded or not moment.engine:
        return "recorded present, engine absent" if moment.recorded else "recorded absent, engine present"
    recorded, engine = (
        {TARGET: history.label(body.target), POSITION: body.point}.get(column)
        or history.value(moment, source, COLUMN_NAMES[column])
        for source, body in enumerate(moment.bodies)
    )
    if history.withheld(moment):
        return "recorded given, engine not given"
    return f"recorded {recorded}, engine {'another ' if recorded == engine else ''}{engine}"


def _blame_failure(result: Score, failure: Breakdown) -> None:
    """Every unit vanishes on a failure's tick, which the cause rules would read as so many deaths."""
    began: list[tuple[Difference | Divergence | Episode, int]] = [(e, e.start) for e in result.episodes]
    if result.first_difference:
        began.append((result.first_difference, result.first_difference.tick))
    if result.first_divergence:
        began.append((result.first_divergence, result.first_divergence.onset))
    for finding, tick in began:
        if tick >= failure.tick:
            finding.cause, finding.culprit = "engine-failure", UNKNOWN
            finding.evidence = f"it gave no frame from tick {failure.tick} on"
