"""The command that is of most use after `run` and after `diagnose`.

`words` are the paths and options that the run was given.
"""

from collections.abc import Sequence

from parity.model.results import Run
from parity.reports.commands import about, command_line, explain_at
from parity.reports.leads import example_of
from parity.scoring.outcomes import misses_of


def render(steps: Sequence[tuple[str, str]]) -> str:
    """Each is a purpose and a command, which stands alone on its line to be copied."""
    return "\n".join(
        f"{'Then' if k else 'Next'}, to {purpose}:\n  {command}" for k, (purpose, command) in enumerate(steps)
    )


def after_run(run: Run, words: Sequence[str]) -> str:
    if failed := [battle for battle in run.failed() if battle.scored]:
        return render([("see what leads up to the failure", about("explain", failed[0].name))])
    if any(battle.first_difference for battle in run.battles):
        return render(
            [("find every mistake and rank the faults", command_line(["parity", "diagnose", *words]))]
        )
    return _with_no_difference(run)


def after_diagnose(run: Run, words: Sequence[str]) -> str:
    if not run.faults:
        return _with_no_difference(run)
    steps = [("see the first fault", explain_at(*example_of(run.faults[0], run.battles)))]
    if run.census.has_ledger and not all(battle.not_corrected for battle in run.scored()):
        steps += [
            ("search the engine's settings for those that mend it", command_line(["parity", "fit", *words]))
        ]
    return render(steps)


def _with_no_difference(run: Run) -> str:
    played = [battle for battle in run.outcome_battles if battle.scored]
    worst = max(played, key=lambda battle: misses_of(battle).amounts, default=None)
    battle = worst or next(iter(run.scored()), None)
    return render([("watch a battle", about("view", battle.name))] if battle else [])
