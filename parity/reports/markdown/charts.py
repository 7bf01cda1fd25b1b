"""The report's charts."""

import math
from itertools import count, groupby, zip_longest

from parity.model import game
from parity.model.errors import one_line
from parity.model.findings import Profile
from parity.model.results import PAIRINGS, TIMELINE_STEP, Pairing, Run
from parity.reports.markdown import grid
from parity.reports.markdown.drawing import BLUE, GREY, INK, ORANGE, TOP, WIDTH, Drawing, Point
from parity.reports.markdown.report import chart_names, charted_faults
from parity.reports.population import Population, populations
from parity.scenes.grid import Grid, grid_of
from parity.scenes.standard import SITUATIONS, Cell
from parity.scoring.columns import WITHIN_250

STYLES = ((BLUE, "none"), (ORANGE, "6 3"))  # of two lines: the colour and the dashes
STANDING_STYLES = {
    "exact": (BLUE, ""),
    "close": ("#f0e442", "~"),
    "wrong": (ORANGE, "x"),
    "not loaded": (GREY, "-"),
}
MOST_CARDS = 25
PERCENTS = range(0, 101, 20)
SECOND_STEPS = (5, 10, 30, 60, 300, 1800)  # between the labels of the time axis
BAR, SMALL_WIDTH = 20, 480  # pixels


def draw(run: Run, stem: str = "") -> dict[str, bytes]:
    charts: dict[str, bytes] = {}
    for index, group in enumerate(populations(run)):
        over_time, by_card = chart_names(index, stem)
        charts |= {over_time: _over_time(group), by_card: _by_card(group, run.pairing)}
    for origin in {battle.origin for battle in run.scored()}:
        charted = charted_faults(run, origin, stem).values()
        charts |= {name: _profile(fault.chart) for name, fault in charted if fault.chart}
    if scenes := grid_of(run):
        charts[grid.picture_name(stem)] = _grid(scenes)
    return charts


def _grid(scenes: Grid) -> bytes:
    """In three columns of cards. Each standing has a mark of its own, so that none rests on colour."""
    columns, cell, subjects = 3, 15, scenes.subjects()
    rows, top = max(math.ceil(len(subjects) / columns), 1), TOP + 50
    chart = Drawing(50 + rows * cell, grid.headline(scenes))

    def square(x: float, y: float, standing: str) -> None:
        colour, mark = STANDING_STYLES[standing]
        chart.add("rect", x=x, y=y, width=cell - 1, height=cell - 1, fill=colour)
        if mark:
            chart.text((x + cell / 2 - 0.5, y + cell / 2 - 0.5), mark, "middle", font_size=10)

    for k, subject in enumerate(subjects):
        left, y = (k // rows + 1) * WIDTH // columns - 5 * cell - 6, top + k % rows * cell
        chart.text((left - 4, y + cell / 2), one_line(subject, 30), "end", font_size=10)
        for place, situation in enumerate(SITUATIONS):
            x = left + place * cell
            if k % rows == 0:
                chart.text((4 - top, x + cell / 2), situation, transform="rotate(-90)", font_size=10)
            if standing := scenes.cells.get(Cell(subject, situation)):
                square(x, y, standing)
    for k, name in enumerate(STANDING_STYLES):
        square(12 + 100 * k, chart.bottom + 16, name)
        chart.text((32 + 100 * k, chart.bottom + 23), name)
    return chart.svg()


def _round_marks(low: float, high: float, most: int) -> range:
    """Round numbers from one at or under `low` to one at or over `high`."""
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(step for step in steps if high - low <= step * most)
    first = math.floor(low / step)
    return range(first * step, max(math.ceil(high / step), first + 1) * step + 1, step)


def _profile(profile: Profile) -> bytes:
    """Both tables' means against the column of a fault's condition, with a break at its threshold."""
    left, right, height = 52, SMALL_WIDTH - 24, 110
    chart = Drawing(height, f"{profile.measure}, by {profile.column}", SMALL_WIDTH)
    at, *series = zip(*profile.points, strict=True)
    across = _round_marks(min(*at, profile.threshold), max(*at, profile.threshold), 5)
    up = _round_marks(min(0, *map(min, series)), max(map(max, series)), 4)

    def place(x: float, y: float) -> Point:
        shares = [(value - marks[0]) / (marks[-1] - marks[0]) for value, marks in ((x, across), (y, up))]
        return left + (right - left) * shares[0], chart.bottom - height * shares[1]

    for mark in up:
        chart.line([place(across[0], mark), place(across[-1], mark)], GREY)
        chart.text((left - 7, place(0, mark)[1]), str(mark), "end")
    label = f"{profile.column} (dotted at {profile.threshold:,})"
    chart.axes(left, right, {mark: place(mark, 0)[0] for mark in across}, label)
    chart.line([place(profile.threshold, mark) for mark in (up[0], up[-1])], INK, stroke_dasharray="2 3")
    for k, (name, (colour, dashes), values) in enumerate(
        zip(("recorded", "engine"), STYLES, series, strict=True)
    ):
        chart.key((right - 185 + 105 * k, 18), name, colour, dashes)
        points = [(x >= profile.threshold, place(x, y)) for x, y in zip(at, values, strict=True)]
        for _, stretch in groupby(points, lambda point: point[0]):
            chart.series([point for _, point in stretch], colour, dashes, radius=3 - k)
    return chart.svg()


def _shares(group: Population, pairing: Pairing) -> list[float | None]:
    """The share within 250 in each step of the timeline; None where it has no unit-tick."""
    steps = zip_longest(*(battle.counts[pairing].timeline for battle in group.battles), fillvalue=(0, 0))
    sums = [(sum(total for total, _ in step), sum(near for _, near in step)) for step in steps]
    return [near / total if total else None for total, near in sums]


def _over_time(group: Population) -> bytes:
    left, right, full = 60, WIDTH - 20, 190  # `full` is the height of 100%
    chart = Drawing(full + 8, f"{group.name}: share within 250 over time, no towers")
    for percent in PERCENTS:
        y = chart.bottom - full * percent / 100
        chart.line([(left, y), (right, y)], GREY)
        chart.text((left - 7, y), str(percent), "end")
    chart.text((-(TOP + chart.bottom) / 2, 18), "within 250, %", "middle", transform="rotate(-90)")
    series = [_shares(group, pairing) for pairing in PAIRINGS]
    steps = max(*map(len, series), 1)
    seconds = steps * TIMELINE_STEP * game.TICK_MS // 1000
    apart = next((step for step in SECOND_STEPS if seconds <= 10 * step), seconds)
    marks = {second: left + (right - left) * second / seconds for second in range(0, seconds + 1, apart)}
    chart.axes(left, right, marks, "battle time, s")
    for k, (colour, dashes) in enumerate(STYLES):
        chart.key((right - 220 + 115 * k, chart.bottom + 33), f"{PAIRINGS[k]} pairing", colour, dashes)
        points = [
            None
            if share is None
            else (left + (right - left) * (step + 0.5) / steps, chart.bottom - full * share)
            for step, share in enumerate(series[k])
        ]
        for stretch in (list(filter(None, run)) for given, run in groupby(points, bool) if given):
            chart.series(stretch, colour, dashes)
    return chart.svg()


def _by_card(group: Population, pairing: Pairing) -> bytes:
    left, right = 230, 575
    cards = [(card, counts) for card, counts in group.cards(pairing).items() if card not in game.TOWER_CARDS]
    shown = cards[:MOST_CARDS]
    which = (
        f"the {len(shown)} of {len(cards)} cards with most misses" if len(shown) < len(cards) else "by card"
    )
    chart = Drawing(BAR * max(len(shown), 1) + 4, f"{group.name}: {which}")
    for row, (card, counts) in enumerate(shown):
        y, share = TOP + BAR * (row + 0.5), counts["within_250"] / max(counts["unit_ticks"], 1)
        chart.add("rect", x=left, y=y - 0.35 * BAR, width=(right - left) * share, height=0.7 * BAR, fill=BLUE)
        chart.text((left - 7, y), one_line(card, 28), "end")
        chart.text((right + 7, y), f"{WITHIN_250.show(counts)} of {counts['unit_ticks']:,}")
    marks = {percent: left + (right - left) * percent / 100 for percent in PERCENTS}
    chart.axes(left, right, marks, f"unit-ticks within 250, % ({pairing} pairing)")
    return chart.svg()
