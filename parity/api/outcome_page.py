"""The viewer's page of a battle that has an outcome alone. Its run keeps no rows, so the engine plays it again."""

from msgspec import structs

from parity.api.project import Common, open_harness, resolve
from parity.engines import BUILTIN
from parity.execution.corpus.frameless import set_apart
from parity.execution.outcomes import with_frames
from parity.model.errors import ParityError, one_line
from parity.model.results import Battle, OutcomeBattle, Run
from parity.recordings import sources
from parity.reports.outcomes import both_outcomes
from parity.reports.replays import Replay
from parity.reports.viewer import page as viewer
from parity.scoring.score import Paired, play_row, score_counts


def render(run: Run, battle: OutcomeBattle, common: Common, made_here: bool) -> str:
    """An engine is a program, so one that only another's run names is not started."""
    project, options = resolve(common)
    if not made_here and run.engine_spec not in (options.engine, BUILTIN):
        raise ParityError(
            f"{battle.name} keeps no frames, so its engine must play it again; "
            f"if you trust {one_line(run.engine_spec)!r}, name that as `engine` in parity.toml"
        )
    again: Common = {**common, "engine": run.engine_spec, "settings": run.signature.overrides}
    with open_harness(**again) as harness:
        chosen = set_apart(sources.find([project.path(battle.source)]), [battle.name], ())[1]
        script, played = with_frames(harness, battle, chosen)
    paired = Paired.of(script, played.table, played.table)
    score = score_counts(paired, list(map(play_row, script.plays, played.plays)), played.end, played.failure)
    shown = Battle(
        name=battle.name, status="whole", origin=battle.origin, client=battle.client, **structs.asdict(score)
    )
    return viewer.render(run, Replay.free(shown, paired.life), None, script, both_outcomes(battle))
