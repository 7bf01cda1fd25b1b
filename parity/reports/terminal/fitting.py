"""What `fit`, `sweep` and `explain --mend` found, as text."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from parity.comparison.ranking import agreement
from parity.model.errors import one_line
from parity.model.wording import count_of
from parity.reports.commands import command_line, set_options
from parity.reports.markdown import blocks as md
from parity.reports.markdown.bisections import SIZES, battles_left_out
from parity.reports.markdown.blocks import number, signed, text
from parity.reports.markdown.comparisons import RANKING
from parity.scoring.columns import percent
from parity.search.fit import Figures, Fit, FittedSetting
from parity.search.mending import Remedies
from parity.search.sweep import GUESSES, MARGIN, Holdout, Sweep, Trial

EXAMPLES = 3
LISTED = 20


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def settings_block(result: Fit) -> str:
    """It takes the place of those tables in parity.toml, so it holds the settings that the fit began with too."""
    settings = dict(sorted({**result.signature.overrides, **result.set}.items()))
    fitted = sorted({*result.signature.fitted, *result.set})
    return "\n".join(
        [
            "[fitted]",
            "keys = [",
            *(f"  {_toml(key)}," for key in fitted),
            "]",
            "",
            "[set]",
            *(f"{_toml(key)} = {_toml(value)}" for key, value in settings.items()),
        ]
    )


def _figures(label: str, figures: Figures) -> list[str]:
    exact_battles = f"{figures.exact_battles} of {figures.battles}"
    return [label, percent(figures.exact, figures.unit_ticks), number(figures.mistakes), exact_battles]


def _outcome(result: Fit) -> Iterator[str]:
    rows = [_figures("in force", result.before), _figures("fitted", result.after)]
    if held := result.holdout:
        rows += [
            _figures("held out, in force", held.before),
            _figures("held out, fitted on the others", held.after),
        ]
    yield md.table(["settings", "exact", "mistakes", "battles without a difference"], rows)
    luck = "The fitted figure is measured on the battles that chose the settings, so some of it may be luck."
    if result.set and held:
        yield (
            f"{luck} The held-out rows are the other battles, under the {count_of(len(held.set), 'setting')} "
            f"that {count_of(len(held.fitted_on), 'battle')} chose."
        )
    elif result.set:
        yield f"{luck} There are too few battles to hold any out." if result.complete else luck
    if not result.corrected:
        yield "This engine has no snapshots, so only each battle's first mistake was known and searched at a time."
    if result.run:
        yield f"A plain run confirms the fitted row: {text(result.run)}. The log is {text(result.log)}."


def _mends(step: FittedSetting) -> str:
    places = list(dict.fromkeys(f"{text(one.battle)} tick {one.tick}" for one in step.mends))
    return ", ".join(places[:EXAMPLES]) + (", ..." if len(places) > EXAMPLES else "")


def _findings(result: Fit) -> Iterator[str]:
    if result.steps:
        yield "## What each setting mends"
        yield md.table(
            ["setting", "mistakes, at least", "such as", "no recording tells it from"],
            (
                [text(s.set), number(len(s.mends)), _mends(s), text(", ".join(s.tied_with))]
                for s in result.steps
            ),
        )
    elif result.before.mistakes:
        yield f"None of the {count_of(result.candidates, 'candidate')} makes the battles better."
    if result.unexplained:
        yield "## Mistakes that no setting mends"
        yield md.table(
            ["battle", "tick", "card", "cause", "evidence"],
            (
                [text(m.battle), str(m.tick), text(m.card), m.cause, text(m.evidence)]
                for m in result.unexplained[:LISTED]
            ),
        )
        more = len(result.unexplained) - LISTED
        needs = "They need code, or values that the ledger does not list."
        yield f"{needs} {more:,} more are in the run, and in --json." if more > 0 else needs


def fit(result: Fit) -> str:
    interrupted = (
        f"**Interrupted.** This is the best so far, and is not confirmed. The log is {text(result.log)}."
    )
    return md.document(
        f"# Fit of {text(result.signature.engine)} to {count_of(result.after.battles, 'battle')}",
        md.ENGINE_MADE if result.origin == "engine" else "",
        "" if result.complete else interrupted,
        *_outcome(result),
        *(_findings(result) if result.complete else ()),
        *battles_left_out(result.left_out),
        *(["## For parity.toml", settings_block(result)] if result.set else []),
    )


def _trials(trials: Sequence[Trial], battles: int) -> str:
    rows = (
        [
            text(t.set),
            t.verdict + (f", in {battles - t.unplayed} of {battles} battles" if t.unplayed else ""),
            "" if t.local_error is None else signed(round(-t.local_error)),
            signed(t.horizon),
            signed(t.gain),
            signed(t.within_250),
            f"{t.better} / {t.worse}",
            "yes" if t.exact else "no",
        ]
        for t in trials
    )
    headings = ["setting", "verdict", SIZES, "horizon", "consequences", "≤250", "battles better / worse"]
    return md.table([*headings, "all exact"], rows)


def _held_out(held: Holdout) -> str:
    if not held.better[0]:
        return f"On the {held.battles[0]} battles set aside for choosing, no setting gains."
    return (
        f"Chosen on {held.battles[0]} battles, {text(held.set)} is **{'better' if held.better[1] else 'no better'}** "
        f"on the other {held.battles[1]}. It gains {signed(held.horizon[0])} and {signed(held.horizon[1])} ticks of "
        f"horizon on the two, and {signed(held.chosen_on)} and {signed(held.gain)} in consequences."
    )


def _summary(result: Sweep, acting: Sequence[Trial]) -> Iterator[str]:
    verdicts = Counter(trial.verdict for trial in acting)
    guesses = sum(trial.status in GUESSES for trial in result.indistinguishable)
    if not result.complete:
        yield "**Interrupted.** This is what was found so far."
    yield (
        f"Tried: {len(result.results) + len(result.refused)}. Better: {verdicts['better']}. "
        f"Worse: {verdicts['worse']}. Different, with no net change: {verdicts['same']}. "
        f"Indistinguishable: {len(result.indistinguishable)}, "
        f"of which {guesses} would replace a guess or hypothesis. Refused: {len(result.refused)}."
    )
    recorded = result.base["unit_ticks"] - result.base["engine_only"]
    yield f"{RANKING} The settings in force have {agreement(result.base):,} of {recorded:,}."
    if result.complete and (stopped := sum(bool(trial.unplayed) for trial in acting)):
        yield f"Stopped early: {stopped}. Each was worse in {MARGIN} more battles than it was better in."
    if result.holdout:
        yield _held_out(result.holdout)
    elif result.complete and verdicts["better"]:
        yield "There are too few battles to test a choice on others, so a small gain may be luck."


def sweep(result: Sweep) -> str:
    acting = [trial for trial in result.results if trial.distinguishable]
    shown = max(LISTED, sum(trial.verdict == "better" for trial in acting))
    rest = f"{len(acting) - shown} more are" if len(acting) > shown else "All of it is"
    idle: dict[tuple[str, str], list[str]] = {}
    for trial in result.indistinguishable:
        key, _, value = trial.set.partition("=")
        idle.setdefault((key, trial.status), []).append(value)
    unmeasurable = text(", ".join(result.unmeasurable))
    return md.document(
        f"# Sweep of {text(result.signature.engine)} over {count_of(result.battles, 'battle')}",
        md.ENGINE_MADE if result.origin == "engine" else "",
        *_summary(result, acting),
        "## Ranking",
        _trials(acting[:shown], result.battles),
        f"{rest} in {text(result.file)}.",
        "## No recording tells these from the value in force",
        md.table(
            ["setting", "ledger status", "candidates"],
            ([text(key), text(status), text(", ".join(values))] for (key, status), values in idle.items()),
        ),
        "## Refused",
        md.table(["setting", "why"], ([text(one.set), text(one.reason[:200])] for one in result.refused)),
        *battles_left_out(result.left_out),
        f"Set by the adapter, so not measurable: {unmeasurable}." if unmeasurable else "",
    )


def remedies(result: Remedies) -> str:
    """Plain text, with each setting as a shell takes it."""
    name = one_line(result.battle)
    if result.tick is None:
        return f"{name} has no mistake to mend."
    subject = f"the mistake of {name} on tick {result.tick}"
    if not result.remedies:
        unless = f", unless it follows from an earlier one, such as that on tick {result.horizon}"
        none = f"None of {count_of(result.candidates, 'candidate')} mends {subject}"
        return f"{none}: that one needs code{'' if result.tick == result.horizon else unless}."
    lines = [f"Settings that mend {subject}. As it stands, its first difference is on tick {result.horizon}."]
    for remedy in result.remedies:
        then = (
            "the battle is exact"
            if remedy.horizon is None
            else f"the first difference is on tick {remedy.horizon}"
        )
        lines.append("  " + command_line(set_options(remedy.set)))
        lines.append(f"      {'' if remedy.whole else 'mends a part of it; '}{then}")
    if result.untried:
        lines.append(f"{result.untried} more may mend it, and were not replayed.")
    return "\n".join([*lines, "Each is proved in this battle alone; `parity fit` holds it to them all."])
