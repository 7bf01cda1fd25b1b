"""The story of where a battle goes wrong: which findings are meant, and the rows that show them."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from msgspec import Struct

from parity.execution.runs.saved import SavedRun
from parity.model.errors import ParityError
from parity.model.findings import Measurement, Mistake
from parity.model.results import Battle, Breakdown, Difference, Divergence, PlayRow
from parity.model.wording import count_of, population_name
from parity.reports.commands import play_alone, query_command
from parity.reports.measurement_rows import differing
from parity.reports.replays import Replay, corrected_replay_of
from parity.reports.unit_rows import UnitRows, UnitWindow
from parity.storage.workspace import Workspace

MOST_UNITS = 3  # whose rows are shown for a tick on which nothing begins
RECENT_PLAYS = 6  # listed before a later finding
BEGINS, DRIFTS = "where it begins to differ", "where it is first not within 250"


@dataclass(frozen=True)
class Focus:
    """What is asked about; with nothing, the first difference and divergence. Numbers count from 1."""

    tick: int | None = None
    mistake: int | None = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in astuple(self)) > 1:
            raise ParityError("give only one of --tick and --mistake")


class ShownFault(Struct):
    number: int  # in the run, from 1
    evidence: str
    query: str  # lists its occurrences, right and wrong
    command: str  # that runs the query


class Explanation(Struct):
    battle: str
    recorded_by: str
    engine: str
    engine_build: str
    until: int | None
    first_difference: Difference | None
    first_divergence: Divergence | None
    windows: list[UnitWindow]
    plays: list[PlayRow]
    reproduce: str
    failure: Breakdown | None = None
    mistakes: list[Mistake] | None = None  # None unless the run was diagnosed
    not_corrected: str | None = None
    set_up: list[Difference] = []
    measurements: list[Measurement] = []  # those of the run that differ, and are seen in this battle
    tick: int | None = None  # that was asked about, or on which the chosen mistake begins
    chosen_mistakes: list[int] = []  # by number, from 1
    units: dict[str, str] = {}  # by `#` and track: which unit a name with a number means
    corrected: bool = False  # the engine's rows are corrected rows, and not those of the free replay
    unshown: list[int] = []  # the chosen mistakes for which the run holds no rows of the engine's
    faults: list[ShownFault] = []  # of the chosen mistakes, or of the first


def explain(saved: SavedRun, battle: Battle, root: Path, focus: Focus) -> Explanation:
    """`root` is the project's folder, from which the run names its recordings."""
    run = saved.run
    tick, mistakes = _choose(battle, focus)
    replay = _replay_for(saved, battle, tick, mistakes)
    rows = UnitRows(replay)
    if tick is None:
        first = battle.first_difference
        windows, last = _first_windows(battle, rows), first.tick if first else -1
        plays = [play for play in battle.plays if play.tick <= last]
    else:
        windows = _chosen_windows(battle, replay, tick, mistakes)
        plays = [play for play in battle.plays if play.tick <= tick][-RECENT_PLAYS:]
    shown = _without_repeats(windows)
    return Explanation(
        battle=battle.name,
        recorded_by=population_name(battle.origin, battle.client),
        engine=run.signature.played_by,
        engine_build=run.signature.engine_build,
        until=battle.until,
        first_difference=battle.first_difference,
        first_divergence=battle.first_divergence,
        windows=shown,
        plays=plays,
        reproduce=play_alone("diagnose" if run.diagnosed else "run", run, battle, root),
        failure=battle.failure,
        mistakes=battle.mistakes,
        not_corrected=battle.not_corrected,
        set_up=battle.set_up,
        measurements=differing(run, [battle.name]),
        tick=tick,
        chosen_mistakes=mistakes,
        units=rows.legend(shown),
        corrected=replay.corrected,
        unshown=[k for k in mistakes if not replay.shows((battle.mistakes or [])[k - 1])],
        faults=list(_faults(saved, battle, [1] if tick is None else mistakes, root)),
    )


def _faults(saved: SavedRun, battle: Battle, mistakes: Sequence[int], root: Path) -> Iterator[ShownFault]:
    chosen = (mistake.fault for k, mistake in enumerate(battle.mistakes or (), 1) if k in mistakes)
    for number in sorted(set(filter(None, chosen))):
        fault = saved.run.faults[number - 1]
        if fault.query:
            command = query_command(fault.query, Workspace(root).shown(saved.folder))
            yield ShownFault(number, fault.evidence, fault.query, command)


def _choose(battle: Battle, focus: Focus) -> tuple[int | None, list[int]]:
    """The tick, and the numbers of the mistakes that are meant."""
    if focus.mistake is not None:
        if battle.mistakes is None:
            raise ParityError("only a diagnosed run knows its mistakes; run `parity diagnose`")
        if not 1 <= focus.mistake <= len(battle.mistakes):
            known = count_of(len(battle.mistakes), "mistake")
            raise ParityError(f"{battle.name} has {known}, so there is no mistake {focus.mistake}")
        return battle.mistakes[focus.mistake - 1].tick, [focus.mistake]
    if (tick := focus.tick) is None:
        return None, []
    mistakes = list(enumerate(battle.mistakes or (), 1))
    chosen = [k for k, m in mistakes if m.tick == tick] or [k for k, m in mistakes if m.tick < tick <= m.end]
    return tick, chosen


def _replay_for(saved: SavedRun, battle: Battle, tick: int | None, mistakes: Sequence[int]) -> Replay:
    """The corrected one for a mistake, or for a tick past the end of the score; else the free one."""
    scored = tick is None or 0 <= tick <= (battle.until or 0)
    corrected = corrected_replay_of(saved, battle) if mistakes or not scored else None
    if corrected and 0 <= (tick or 0) <= corrected.until:
        return corrected
    if not scored and not mistakes:
        reach = (
            f"diagnosed up to tick {corrected.until}" if corrected else f"scored up to tick {battle.until}"
        )
        raise ParityError(f"{battle.name} is {reach}, so it has no tick {tick}")
    return Replay.free(battle, saved.pairs(battle).life)


def _first_windows(battle: Battle, rows: UnitRows) -> Iterator[UnitWindow]:
    if first := battle.first_difference:
        yield rows.window(first.track, first.tick, BEGINS)
    if far := battle.first_divergence:
        yield rows.window(far.track, far.onset, DRIFTS)


def _chosen_windows(
    battle: Battle, replay: Replay, tick: int, mistakes: Sequence[int]
) -> Iterator[UnitWindow]:
    first, rows = battle.first_difference, UnitRows(replay)
    at = rows.recorded_tick(tick)
    for number in mistakes:
        mistake = (battle.mistakes or [])[number - 1]
        recorded_only = not replay.shows(mistake)
        parties = replay.parties(mistake)
        for track in parties[:1]:
            yield rows.window(track, at, f"on which mistake {number} shows", recorded_only)
        for track in parties[1:] if len(mistakes) == 1 else ():
            yield rows.window(track, at, "which has a part in it", recorded_only)
    if mistakes:
        return
    if first and first.tick == tick:
        yield rows.window(first.track, tick, BEGINS)
    else:
        for track in rows.differing(at)[:MOST_UNITS]:
            yield rows.window(track, at, f"which differs on tick {at}")


def _without_repeats(windows: Iterator[UnitWindow]) -> list[UnitWindow]:
    """Leaves out a window with no rows, and one whose tick an earlier window of its unit shows."""
    kept: list[UnitWindow] = []
    for window in windows:
        alike = [w for w in kept if w.track == window.track and (window.recorded_only or not w.recorded_only)]
        if window.rows and not any(row.tick == window.tick for w in alike for row in w.rows):
            kept.append(window)
    return kept
