"""The report's charts, as SVG that is the same bytes each time."""

import io
import warnings
from itertools import zip_longest
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from parity.model import game
from parity.model.errors import one_line
from parity.model.results import PAIRINGS, TIMELINE_STEP, Pairing, Run
from parity.reports.population import Population, populations
from parity.reports.report import chart_names
from parity.scoring.columns import WITHIN_250

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#d9d9d9"
MOST_CARDS = 25
STYLE: Any = {
    "svg.hashsalt": "parity",
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def draw(run: Run, stem: str = "") -> dict[str, bytes]:
    charts: dict[str, bytes] = {}
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.simplefilter(
            "ignore"
        )  # about glyphs that the measuring font lacks; the reader's font draws them
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        for index, group in enumerate(populations(run)):
            figures = (_over_time(group), _by_card(group, run.pairing))
            charts |= {
                name: _svg(figure) for name, figure in zip(chart_names(index, stem), figures, strict=True)
            }
    return charts


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return buffer.getvalue()


def _over_time(group: Population) -> Figure:
    figure = Figure(figsize=(7.5, 2.9))
    axes = figure.add_axes((0.085, 0.16, 0.89, 0.72))
    for pairing, colour, dashes in zip(PAIRINGS, (BLUE, ORANGE), ("-", "--"), strict=True):
        steps = zip_longest(*(battle.counts[pairing].timeline for battle in group.battles), fillvalue=(0, 0))
        sums = [(sum(total for total, _ in step), sum(near for _, near in step)) for step in steps]
        shares = [100 * near / total if total else float("nan") for total, near in sums]
        seconds = [(k + 0.5) * TIMELINE_STEP * game.TICK_MS / 1000 for k in range(len(shares))]
        axes.plot(seconds, shares, dashes, color=colour, marker=".", label=f"{pairing} pairing")
    axes.set(xlabel="battle time, s", ylabel="within 250, %", ylim=(0, 104), xlim=(0, None))
    axes.set_title(f"{group.name}: share within 250 over time, no towers", loc="left", fontsize=10, y=1.02)
    axes.grid(axis="y", color=GREY)
    axes.legend(loc="lower left", frameon=False)
    return figure


def _by_card(group: Population, pairing: Pairing) -> Figure:
    cards = [(card, counts) for card, counts in group.cards(pairing).items() if card not in game.TOWER_CARDS]
    shown = cards[:MOST_CARDS]
    height = 0.95 + 0.21 * max(len(shown), 1)
    figure = Figure(figsize=(7.5, height))
    axes = figure.add_axes((0.32, 0.5 / height, 0.48, 1 - 0.85 / height))
    shares = [100 * counts["within_250"] / max(counts["unit_ticks"], 1) for _, counts in shown]
    axes.barh(range(len(shown)), shares, color=BLUE, height=0.7)
    for row, (card, counts) in enumerate(shown):
        axes.text(-1.5, row, one_line(card, 28), ha="right", va="center")
        axes.text(102, row, f"{WITHIN_250.show(counts)} of {counts['unit_ticks']:,}", va="center")
    axes.set(
        xlim=(0, 100),
        ylim=(max(len(shown), 1) - 0.4, -0.6),
        yticks=[],
        xlabel=f"unit-ticks within 250, % ({pairing} pairing)",
    )
    which = (
        f"the {len(shown)} of {len(cards)} cards with most misses" if len(shown) < len(cards) else "by card"
    )
    figure.text(0.02, 1 - 0.22 / height, f"{group.name}: {which}", fontsize=10)
    return figure
