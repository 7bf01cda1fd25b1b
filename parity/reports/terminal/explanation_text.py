"""An explanation as text for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from tabulate import tabulate

from parity.model import game
from parity.model.errors import one_line
from parity.model.findings import EXCUSES, Mistake
from parity.model.results import Difference, Divergence
from parity.model.row_columns import later_scored
from parity.model.wording import count_of
from parity.reports import measurement_rows
from parity.reports.explanation import Explanation, ShownFault
from parity.reports.plays import remarks
from parity.reports.replays import NO_CORRECTED_ROWS
from parity.reports.unit_rows import Cells, UnitWindow, WindowRow

LISTED = 12  # mistakes
NEARBY = 5  # the same, around a tick
NAME_WIDTH = 48
EFFECTS = ("stun", "knockback", "buffs")
# After the position, by the name of each cell. Later scored columns follow.
TITLES = {
    "step": "step",
    "heading": "heading",
    "hp": "hp",
    "target": "target",
    "target_distance": "to target",
    "path_n": "path",
    "state": "state",
}
FROM_RECORDED_BOARD = "Each row of the engine's is what it did from the recorded board of the frame before."


def render(story: Explanation) -> str:
    findings = _first_findings(story) if story.tick is None else _chosen_findings(story, story.tick)
    parts = [
        one_line(
            f"{story.battle}. {story.recorded_by}. Played on {story.engine}, build {story.engine_build}."
        ),
        "\n".join(" " * (len(line) - len(line.lstrip())) + one_line(line) for line in findings).rstrip(),
        FROM_RECORDED_BOARD if story.corrected and story.windows else "",
        *(window_table(window, story.units) for window in story.windows),
        "\n".join(f"{number} is {one_line(words)}." for number, words in story.units.items()),
        _plays(story),
        _measurements(story),
        _mistakes(story),
        *map(_fault, story.faults),
        f"Reproduce with:\n  {story.reproduce}",
    ]
    return "\n\n".join(filter(None, parts))


def _fault(fault: ShownFault) -> str:
    said = f"Fault {fault.number} of the run: {one_line(fault.evidence)}."
    return f"{said}\nTo list its occurrences, right and wrong:\n  {fault.command}"


def _when(tick: int) -> str:
    return f"tick {tick} ({game.clock(tick)})"


def _name(unit: object, track: object, units: Mapping[str, str]) -> str:
    """With its number, where the battle has others like it."""
    name = one_line(unit, NAME_WIDTH)
    return f"{name} #{track}" if f"#{track}" in units else name


def _cause(finding: Difference | Divergence) -> str:
    return f"  Cause: {finding.cause}. Culprit: {finding.culprit}. {finding.evidence}."


def _first_difference(first: Difference, units: Mapping[str, str]) -> Iterator[str]:
    unit = _name(first.unit, first.track, units)
    yield f"First difference: {_when(first.tick)}, side {first.side}'s {unit}, {first.column}: {first.detail}"
    yield from (_cause(first), "")


def _first_findings(story: Explanation) -> Iterator[str]:
    first, far = story.first_difference, story.first_divergence
    if story.failure:
        yield f"The engine fails on tick {story.failure.tick}, and gives no more frames: {story.failure.reason}"
        yield ""
    if story.set_up:
        yield from ("In the set-up:", *(f"  {difference.evidence}." for difference in story.set_up), "")
    if first is None:
        yield f"No difference: every recorded column agrees up to tick {story.until}."
        return
    yield from _first_difference(first, story.units)
    if far is None:
        yield "It never diverges: nothing goes beyond 1,000, or is on one side only for three frames."
        return
    yield (
        f"First divergence: {_when(far.tick)}, side {far.side}'s {_name(far.unit, far.track, story.units)}; "
        f"beyond 250 or one-sided from tick {far.onset}"
    )
    if far.evidence != first.evidence:
        yield _cause(far)
    elif far.guess:
        yield "  It may follow from the first difference, or from a later mistake."
    else:
        yield "  It is on the unit of the first difference."


def _chosen_findings(story: Explanation, tick: int) -> Iterator[str]:
    mistakes, first = story.mistakes or [], story.first_difference
    is_first = first is not None and first.tick == tick and not story.chosen_mistakes
    if first and is_first:
        yield from _first_difference(first, story.units)
    for number in story.chosen_mistakes:
        yield from _mistake(mistakes[number - 1], f"Mistake {number} of {len(mistakes)}")
        yield ""
    if story.unshown:
        yield NO_CORRECTED_ROWS
    if is_first or story.chosen_mistakes:
        return
    if story.mistakes is not None:
        yield f"No mistake begins on {_when(tick)}."
    if story.windows:
        replay = "corrected" if story.corrected else "free"
        yield f"What differs on {_when(tick)} in the {replay} replay follows, the furthest apart first."
    else:
        yield f"Every recorded column agrees on {_when(tick)}."


def _mistake(mistake: Mistake, title: str) -> Iterator[str]:
    until = f" to tick {mistake.end}" if mistake.end > mistake.tick else ""
    place = "" if mistake.x is None else f", at {mistake.x}, {mistake.y}"
    others = f" (or {', '.join(mistake.suspects)})" if mistake.suspects else ""
    yield f"{title}: {_when(mistake.tick)}{until}, on side {mistake.side}'s {mistake.on}{place}"
    yield f"  Cause: {mistake.cause}. Culprit: {mistake.card}{others}. {mistake.evidence}."
    if mistake.cause in EXCUSES:
        yield "  It is no fault of the engine."
    if mistake.consequences:
        yield f"  Later differences that follow from it: {mistake.consequences:,}."
    if mistake.uncorrected:
        yield f"  Not corrected: {mistake.uncorrected}."


def _table(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return f"{title}:\n{tabulate(rows, headings, disable_numparse=True)}" if rows else ""


def window_table(window: UnitWindow, units: Mapping[str, str]) -> str:
    """A column that neither table gives is left out. Rows that read alike stand once."""
    parts = [part for row in window.rows for part in (row.recorded, row.engine) if part]
    given = {name for part in parts for name, value in part.items() if value is not None}
    recorded_given = {
        name for row in window.rows for name, value in (row.recorded or {}).items() if value is not None
    }
    columns = [*(name for name in TITLES if name in given), *later_scored(recorded_given)]

    def cells(part: Cells | None) -> list[str]:
        if part is None:
            return ["absent", *[""] * len(columns)]
        return [f"{part['x']}, {part['y']}", *(_cell(part, name, units) for name in columns)]

    lines = []
    for row in window.rows:
        tick = f"{row.tick} *" if row.tick == window.tick else str(row.tick)
        recorded, engine = cells(row.recorded), cells(row.engine)
        if window.recorded_only:
            lines.append([tick, "recorded", *recorded, ""])
        elif recorded == engine:
            lines.append([tick, "both", *recorded, _remarks(row)])
        else:
            lines += [[tick, "recorded", *recorded, ""], ["", "engine", *engine, _remarks(row)]]
    headings = ["tick", "row", "position", *(TITLES.get(name, name) for name in columns), "differs"]
    return _table(
        f"Side {window.side}'s {_name(window.unit, window.track, units)}, {window.shows}", headings, lines
    )


def _cell(part: Cells, name: str, units: Mapping[str, str]) -> str:
    if (value := part[name]) is None:
        return "-" if name in ("step", "heading", "target_distance") else "n/a"
    if name == "target":
        return _name(value, part["target_track"], units)
    if name == "state":
        return game.STATE_NAMES.get(int(value), str(value))
    return str(value)


def _remarks(row: WindowRow) -> str:
    effects = [f"{name} {row.engine[name]}" for name in EFFECTS if row.engine and row.engine[name]]
    differs = [f"{row.apart} apart" if name == "position" else name for name in row.differs]
    said = ", ".join(differs)
    return f"{said} (engine: {', '.join(effects)})".strip() if effects else said


def _plays(story: Explanation) -> str:
    rows = [
        [
            p.tick,
            p.side,
            one_line(p.card, 40),
            "ability" if p.kind == "ability" else f"{p.x}, {p.y}",
            one_line("; ".join(remarks(p))),
        ]
        for p in story.plays
    ]
    title = "Plays up to then" if story.tick is None else "The last plays up to then"
    return _table(title, ["tick", "side", "card", "point", ""], rows)


def _measurements(story: Explanation) -> str:
    """All of them, unless a tick is asked about."""
    rows = [measurement_rows.cells(measured) for measured in story.measurements if story.tick is None]
    return _table("Measurements that differ, over the whole run", measurement_rows.HEADINGS, rows)


def _mistakes(story: Explanation) -> str:
    """The first ones, or those around the tick."""
    every, tick = list(enumerate(story.mistakes or (), 1)), story.tick or 0
    most, chosen = (LISTED, "first") if story.tick is None else (NEARBY, "nearest")
    listed = sorted(every, key=lambda item: abs(item[1].tick - tick))[:most]
    rows = [
        [k, m.tick, one_line(m.card, 40), one_line(m.on, 40), one_line(m.cause), one_line(m.summary)]
        for k, m in sorted(listed, key=lambda item: item[0])
    ]
    which = f", of which the {chosen} {most}" if len(every) > most else ""
    title = f"{count_of(len(every), 'mistake')}{which} (--mistake N shows one)"
    caveat = f"\nThere may be more: {one_line(story.not_corrected)}." if story.not_corrected and rows else ""
    return _table(title, ["N", "tick", "culprit", "shows on", "cause", "what it does"], rows) + caveat
