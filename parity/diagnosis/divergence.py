"""Where a free replay first differs and first diverges. Its first difference is the battle's first mistake."""

from collections.abc import Iterator, Sequence

import numpy as np

from parity.diagnosis.history import COLUMN_NAMES, CONDUCT, HP, POSITION, PRESENCE, TARGET, History
from parity.diagnosis.rules.judge import judge
from parity.diagnosis.rules.site import Case, Site
from parity.model import game
from parity.model.findings import Mistake
from parity.model.results import Breakdown, Difference, Divergence, PlayRow, Score
from parity.model.script import Script
from parity.model.table import Ints
from parity.scoring.score import Paired, score_counts
from parity.scoring.steady import steady_offsets

NO_SCRIPT = Script(source_format="none")
# Of the differences on one frame, the earlier kind explains the later.
ORDER = ("play", "hp", "death", "birth", "knockback", "conduct", "contact", "set-up")
MOST_TIED = 50  # differences on one frame that are weighed against each other


def score_with_causes(
    paired: Paired, plays: Sequence[PlayRow], engine_end: int | None, failure: Breakdown | None = None
) -> Score:
    result, verdicts = score_counts(paired, plays, engine_end, failure), paired.life_verdicts(engine_end)
    if not verdicts.all_agree:
        case = Case(History(verdicts, paired.tracks), paired.script or NO_SCRIPT, plays, engine_end, failure)
        first = first_site(case, case.history.differs)
        result.first_difference = _difference(first)
        result.steady = steady_offsets(verdicts, paired.script or NO_SCRIPT)
        result.set_up = list(_set_up(case))
        result.first_divergence = _first_divergence(first, result.first_difference)
    return result


def first_mistake(paired: Paired, script: Script, score: Score) -> Mistake | None:
    """The whole of what `score_with_causes` gave as the first difference."""
    if score.first_difference is None:
        return None
    history = History(paired.life_verdicts(score.engine_end), paired.tracks)
    case = Case(history, script, score.plays, score.engine_end, score.failure)
    return judge(first_site(case, history.differs))


def first_site(case: Case, differs: Ints) -> Site:
    """Of the first frame on which something differs, the difference that explains the others."""
    rows = np.flatnonzero(differs)
    frames = case.history.tracks.frame[rows]
    sites = [Site(case, row, int(differs[row])) for row in rows[frames == frames.min()][:MOST_TIED].tolist()]
    return min(sites, key=_rank) if len(sites) > 1 else sites[0]


def _rank(site: Site) -> tuple[int, bool, bool]:
    kind: str = site.aspect
    if kind in ("birth", "conduct") and (cause := judge(site).cause) in ORDER:
        kind = cause
    elif kind == "birth" and site.just_played:
        kind = "play"
    return ORDER.index(kind), not site.moved, not site.columns & TARGET


def _difference(site: Site) -> Difference:
    mistake, history, moment = judge(site), site.history, site.moment
    column = next(bit for bit in COLUMN_NAMES if site.columns & bit)
    if column == PRESENCE:
        detail = "recorded present, engine absent" if moment.recorded else "recorded absent, engine present"
    elif history.withheld(moment, column):
        detail = "recorded given, engine not given"
    else:
        recorded, engine = (
            {TARGET: site.case.name(body.target), POSITION: body.point}.get(column)
            or history.value(moment, source, COLUMN_NAMES[column])
            for source, body in enumerate(moment.bodies)
        )
        detail = f"recorded {recorded}, engine {engine}"
    return Difference(
        tick=site.tick,
        track=site.track,
        side=site.entity.side,
        card=site.card,
        unit=site.entity.label,
        column=COLUMN_NAMES[column],
        detail=detail,
        cause=mistake.cause,
        evidence=mistake.evidence,
        culprit=mistake.card,
    )


def _set_up(case: Case) -> Iterator[Difference]:
    """What differs from a unit's or a tower's start, once for each kind of them and each column."""
    history, listed = case.history, set()
    both = np.flatnonzero(history.differs & PRESENCE == 0)
    met = both[np.unique(history.tracks.track[both], return_index=True)[1]]
    for row in sorted(met[history.differs[met] > 0].tolist(), key=lambda row: history.tracks.frame[row]):
        entity = history.entities[history.tracks.track[row]]
        for column in (HP, POSITION) if entity.is_tower else (HP,):
            if history.bits[row] & column and (entity.label, column) not in listed:
                difference = _difference(Site(case, row, column))
                if difference.cause == "set-up":
                    listed.add((entity.label, column))
                    yield difference


def _first_divergence(first: Site, mistake: Difference) -> Divergence | None:
    """It is put down to the first mistake. Other hp from the start moves no unit, so there the next is judged."""
    history, track = first.history, first.history.tracks.track
    one_sided = history.differs & PRESENCE > 0
    starts, ends = history.stretches_of(one_sided)
    diverged = (history.differs & POSITION > 0) & (history.apart > game.FAR)
    diverged[starts[ends - starts + 1 >= game.PRESENCE_FRAMES]] = True
    rows = np.flatnonzero(diverged)
    if not len(rows):
        return None
    if mistake.cause == "set-up" and mistake.column == COLUMN_NAMES[HP]:
        later = first_site(first.case, history.differs & (CONDUCT | PRESENCE))
        outlasts = later.aspect == "death" and history.bits[later.row - 1] & HP
        mistake = mistake if outlasts else _difference(later)
    row = rows[np.lexsort((track[rows] != mistake.track, history.tracks.frame[rows]))[0]]
    onsets, _ = history.stretches_of(one_sided | (history.apart > game.NEAR))
    entity = history.entities[track[row]]
    return Divergence(
        tick=history.ticks[history.tracks.frame[row]],
        onset=history.ticks[history.tracks.frame[onsets[np.searchsorted(onsets, row, "right") - 1]]],
        track=int(track[row]),
        side=entity.side,
        card=entity.card,
        unit=entity.label,
        cause=mistake.cause,
        evidence=mistake.evidence,
        culprit=mistake.culprit,
        guess=bool(track[row] != mistake.track),
    )
