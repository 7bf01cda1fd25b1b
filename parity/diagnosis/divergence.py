"""The first difference, the first divergence and every episode, each with its cause."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from parity.diagnosis.antecedents import ChainStep
from parity.diagnosis.chains import Chains
from parity.diagnosis.history import COLUMN_NAMES, POSITION, PRESENCE, TARGET, History, Moment
from parity.diagnosis.scene import Cause
from parity.model import game
from parity.model.results import Breakdown, Difference, Divergence, Episode, Link, PlayRow, Score
from parity.model.table import Ints
from parity.scoring.score import Paired, score_counts

# Tracing one stretch looks at every track, so their product is bounded.
# A battle of 500 units has 4,000 stretches traced.
TRACING_BUDGET, FEWEST_TRACED = 2_000_000, 100
UNTRACED = Cause("unknown", "the battle has too many differences to trace them all")


def score_with_causes(
    paired: Paired, plays: Sequence[PlayRow], engine_end: int | None, failure: Breakdown | None = None
) -> Score:
    result, verdicts = score_counts(paired, plays, engine_end, failure), paired.life_verdicts(engine_end)
    if not verdicts.all_agree:
        found = Divergences(History(verdicts, paired.tracks), plays, engine_end)
        result.first_difference = found.first_difference()
        result.first_divergence = found.first_divergence()
        result.episodes = found.episodes()
    if failure:
        _blame_failure(result, failure)
    return result


class Divergences:
    def __init__(self, history: History, plays: Sequence[PlayRow], engine_end: int | None) -> None:
        self._history, self._chains = history, Chains(history, plays, engine_end)
        self._cause = self._chains.cause
        one_sided = history.differs & PRESENCE > 0
        self._missed = one_sided | (history.apart > game.NEAR)
        _, first, last = history.stretches_of(one_sided)
        self._diverged = ~one_sided & (history.apart > game.FAR)
        self._diverged[first[last - first + 1 >= game.PRESENCE_FRAMES]] = True

    def _link(self, step: ChainStep) -> Link:
        moment = self._chains.start(step.stretch)
        entity = self._history.entities[moment.track]
        column = next(bit for bit in COLUMN_NAMES if moment.differs & bit)
        return Link(
            tick=self._history.ticks[moment.frame],
            track=moment.track,
            side=entity.side,
            card=entity.card,
            unit=entity.label,
            column=COLUMN_NAMES[column],
            detail=_detail(self._history, moment, column),
            through=step.through,
        )

    def first_difference(self) -> Difference:
        stretch = self._chains.earliest(range(len(self._history.stretch_first)))
        cause = self._cause(stretch)
        return Difference(
            **asdict(self._link(ChainStep(stretch, ""))), cause=cause.name, evidence=cause.evidence
        )

    def first_divergence(self) -> Divergence | None:
        history, rows = self._history, np.flatnonzero(self._diverged)
        if not len(rows):
            return None
        frames = history.tracks.frame[rows]
        row_of = {int(history.stretch[row]): row for row in rows[frames == frames.min()].tolist()}
        row = row_of[self._chains.earliest(row_of)]
        missed, first, _ = history.stretches_of(self._missed)
        steps = self._chains.chain(int(history.stretch[row]))
        chain, cause = [self._link(step) for step in steps], self._cause(steps[0].stretch)
        return Divergence(
            tick=history.ticks[frames.min()],
            onset=history.ticks[history.tracks.frame[first[missed[row]]]],
            track=chain[-1].track,
            side=chain[-1].side,
            card=chain[-1].card,
            unit=chain[-1].unit,
            cause=cause.name,
            evidence=cause.evidence,
            chain=chain,
        )

    def episodes(self) -> list[Episode]:
        history = self._history
        rows = np.flatnonzero(self._missed)
        stretches, starts, lost = np.unique(history.stretch[rows], return_index=True, return_counts=True)
        last_rows = rows[starts + lost - 1]
        # Stretches with one origin are one episode. So are those of a group, such as Skeletons, that is born wrong.
        members: dict[object, list[int]] = {}
        origins: dict[object, int] = {}
        by_start = np.argsort(history.tracks.frame[history.stretch_first[stretches]], kind="stable")
        most = max(TRACING_BUDGET // max(len(history.entities), 1), FEWEST_TRACED)
        traced, untraced = np.sort(by_start[:most]), by_start[most:]
        for k, stretch in zip(traced.tolist(), stretches[traced].tolist(), strict=True):
            origin = self._chains.chain(stretch)[0].stretch
            key = self._origin_key(origin, self._cause(origin))
            members.setdefault(key, []).append(k)
            origins[key] = self._chains.earliest((origins.get(key, origin), origin))
        diverged = np.isin(stretches, history.stretch[self._diverged])
        groups = [(origins[key], self._cause(origins[key]), ks) for key, ks in members.items()]
        groups += [(int(stretches[untraced[0]]), UNTRACED, untraced.tolist())] if len(untraced) else []
        found = [
            self._episode(origin, cause, last_rows[ks], lost[ks], bool(diverged[ks].any()))
            for origin, cause, ks in groups
        ]
        return sorted(found, key=lambda episode: (episode.start, episode.track))

    def _origin_key(self, stretch: int, cause: Cause) -> object:
        moment = self._chains.start(stretch)
        entity = self._history.entities[moment.track]
        if cause.name == "battle-end":
            return cause.name
        if cause.name in ("refused-play", "uncertain-play"):
            return cause.evidence
        return (entity.side, entity.card, moment.frame) if self._history.is_birth(moment) else stretch

    def _episode(self, origin: int, cause: Cause, last_rows: Ints, lost: Ints, diverged: bool) -> Episode:
        history, link = self._history, self._link(ChainStep(origin, ""))
        cards: Counter[str] = Counter()
        for track, count in zip(history.tracks.track[last_rows].tolist(), lost.tolist(), strict=True):
            cards[history.entities[track].card] += count
        end = int(history.tracks.frame[last_rows].max())
        return Episode(
            start=link.tick,
            end=history.ticks[end],
            healed=end + 1 < len(history.ticks),
            diverged=diverged,
            track=link.track,
            card=link.card,
            cause=cause.name,
            evidence=cause.evidence,
            lost=sum(count for card, count in cards.items() if card not in game.TOWER_CARDS),
            cards=dict(sorted(cards.items())),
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
            finding.cause, finding.evidence = (
                "engine-failure",
                f"it gave no frame from tick {failure.tick} on",
            )
