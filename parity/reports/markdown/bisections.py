"""Markdown for a bisection."""

from collections.abc import Iterator

from parity.comparison.bisection import Bisection, ReleaseStep
from parity.comparison.naming import MOST_SETTINGS
from parity.comparison.ranking import NO_GAIN
from parity.reports.markdown import blocks as md
from parity.reports.markdown.blocks import signed, text
from parity.reports.markdown.comparisons import RANKING, shown_value
from parity.scoring.columns import percent

SIZES = "local error, summed"


def battles_left_out(battles: dict[str, str]) -> Iterator[str]:
    if battles:
        yield "## Battles left out"
        yield md.bullets(f"{text(name)}: {text(why)}" for name, why in battles.items())


def _span(step: ReleaseStep) -> str:
    if step.engines == 1:
        return text(step.after)
    return f"the {step.engines} after {text(step.before)}, up to {text(step.after)}"


def _steps(steps: list[ReleaseStep]) -> Iterator[str]:
    """A step's share is of what all the steps lose."""
    losing = [step for step in steps if step.gain < NO_GAIN or step.gain.consequences < 0]
    horizon = sum(min(step.gain.horizon, 0) for step in steps)
    consequences = sum(min(step.gain.consequences, 0) for step in steps)

    def row(step: ReleaseStep) -> list[str]:
        keys = list(step.settings_changed)
        return [
            _span(step) + (" (plays less)" if step.gain.withheld else ""),
            signed(round(-step.gain.local_error)),
            signed(step.gain.horizon),
            percent(max(-step.gain.horizon, 0), -horizon),
            signed(step.gain.consequences),
            percent(max(-step.gain.consequences, 0), -consequences),
            text(", ".join(keys)) if len(keys) <= MOST_SETTINGS else f"{len(keys)}, in the JSON",
        ]

    if losing:
        yield "## Largest steps"
        headings = ["engine", SIZES, "horizon", "of its loss", "consequences", "of their loss"]
        yield md.table([*headings, "settings changed"], map(row, losing))


def _verdict(result: Bisection) -> str:
    that_starts = " that starts" if result.skipped else ""
    if result.first_worse and len(result.suspects) > 1:
        verdict = (
            f"The first that is worse is one of **{text(', '.join(result.suspects))}**. Of those, only "
            f"{text(result.first_worse)} starts, and it is worse; {text(result.last_good)} is not."
        )
    elif result.first_worse:
        verdict = (
            f"**{text(result.first_worse)}** is the first that is worse; {text(result.last_good)} is not."
        )
    elif result.scanned:
        verdict = f"No engine{that_starts} is worse than the first."
    else:
        verdict = f"The last{that_starts}, {text(result.last_good)}, is no worse than the first. "
        verdict += "`--scan` tries those between."
    if result.steps[0].gain < NO_GAIN:
        verdict += f" The largest step is **{_span(result.steps[0])}**."
    return verdict


def _settings(result: Bisection) -> Iterator[str]:
    if result.first_worse:
        yield f"## Ledger settings that changed in {text(', '.join(result.suspects))}"
        rows = ([text(key), *map(shown_value, values)] for key, values in result.settings_changed.items())
        yield md.table(["setting", "before", "after"], rows)


def bisection(result: Bisection) -> str:
    rows = (
        [
            text(p.spec),
            signed(round(-p.gain.local_error)),
            signed(p.gain.horizon),
            signed(p.change),
            signed(p.within_250),
            text(", ".join([*p.worse_battles, *(f"{n} (plays less)" for n in p.unplayed)])),
        ]
        for p in result.probes
    )
    return md.document(
        "# Bisection",
        _verdict(result),
        md.ENGINE_MADE if result.origin == "engine" else "",
        md.bullets(f"{text(spec)} is skipped: {text(why)}" for spec, why in result.skipped.items()),
        *_steps(result.steps),
        "## Each engine played, against the first",
        md.table(
            ["engine", SIZES, "horizon", "consequences", "change within 250", "battles that are worse"], rows
        ),
        RANKING,
        *_settings(result),
        *battles_left_out(result.left_out),
    )
