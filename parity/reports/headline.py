"""The headline that the terminal and the report share: one row for each population, as plain text."""

from parity.model import game
from parity.model.errors import one_line
from parity.model.noise import DEVIATIONS
from parity.model.results import Counts, Pairing, Run
from parity.model.wording import count_of
from parity.reports.coverage import battles_scored
from parity.reports.population import NOISY, Population, populations
from parity.scoring.columns import COLUMNS, percent
from parity.scoring.horizon import Horizon

SHOWN = [column for column in COLUMNS if column.title in ("exact", "≤250", "hp exact", "target")]
FITTED = "On the battles that the settings were fitted to, these figures overstate how close the engine is."
HEADINGS = ("recordings", "battles", "unit-ticks", *(column.title for column in SHOWN), "horizon", "covers")


def horizon_share(counts: Counts) -> str:
    """The share of the recorded unit-ticks that come before their battle's first difference."""
    horizon = Horizon.of(counts)
    return percent(horizon.unit_ticks, counts["recorded"]) if horizon else "n/a"


def subject(run: Run) -> str:
    """What was measured, and on how many battles."""
    overrides = run.signature.overrides
    settings = f", with {count_of(len(overrides), 'setting')} changed" if overrides else ""
    return f"{one_line(run.signature.played_by)}{settings}: {battles_scored(run)}"


def rows(run: Run) -> list[list[str]]:
    """Under the run's pairing."""
    return [
        [
            name,
            f"{len(group.battles):,}",
            f"{total.get('unit_ticks', 0):,}",
            *(column.show(total) for column in SHOWN),
            horizon_share(total),
            group.coverage(run.pairing).share,
        ]
        for group in populations(run, unscored=True)
        for name, total in [group.headline(run.pairing)]
    ]


def extents(run: Run) -> list[str]:
    """For each row, what its figures stand on."""
    return [
        f"{group.name}: {group.coverage(run.pairing)}.{_noise(group, run.pairing)}"
        for group in populations(run, unscored=True)
    ]


def _noise(group: Population, pairing: Pairing) -> str:
    if group.kind != NOISY:
        return ""
    noise, total = max(battle.noise for battle in group.battles), group.total(pairing)
    wider = " and ".join(
        f"{percent(total[f'within_{n}'], total['unit_ticks'])} within {n:,}" for n in (500, game.FAR)
    )
    return (
        f" Its positions are noisy, by about {noise:,} on each axis, so a unit differs only beyond "
        f"{DEVIATIONS * noise:,}. Read the wider columns: {wider}."
    )
