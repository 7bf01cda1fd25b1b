"""The frames of plain tables: which rows are one entity, and whom each targets."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np

from parity.model import game, limits
from parity.model.cards import squash
from parity.model.errors import RecordingError, one_line
from parity.model.row_columns import COLUMNS
from parity.model.table import ABSENT, NO_TARGET, Entity, Ints, Mask, Table
from parity.recordings.identity import first_rows, lives, recorded_targets
from parity.recordings.sheet import NOT_RECORDED, Coded, Sheet

REQUIRED = ("tick", "id", "side", "card", "x", "y")
OPTIONAL = ("unit", *COLUMNS)
MINUS_ONE = ("-1", "−1", "(1)", "1-")  # as spreadsheets write it
LEVEL_UP = 1.25  # a level adds a tenth to a unit's full hp; a step beyond this is to another unit
NEXT_SIGHTING = 40  # ticks; most units outlive two frames that lie this close


def read_ticks(sheet: Sheet) -> Ints:
    ticks = sheet.ints("tick")
    sheet.require("tick", ticks != ABSENT)
    if ticks.min(initial=0) < 0:
        raise sheet.fail(int(ticks.argmin()), "tick is below 0")
    limits.TICKS.check(int(ticks.max(initial=0)))
    return ticks


def _spelling_numbers(names: Coded[str]) -> Ints:
    """One number for all spellings of a name, and 0 for none."""
    numbers = {"": 0}
    return names.numbered(lambda name: numbers.setdefault(squash(name), len(numbers)))


def _handles(sheet: Sheet, ids: Coded[str], filled: Mask) -> tuple[Ints, Ints]:
    """Each row's id and its target's, as numbers."""
    sheet.require("id", ids.where(bool) | ~filled)
    if (refused := ids.where(lambda text: text == "-1") & filled).any():
        raise sheet.fail(int(refused.argmax()), "id is -1, which as a target means none; give it another id")
    numbers: dict[str, int] = {}
    handle = ids.numbered(lambda text: numbers.setdefault(text, len(numbers)))
    used = np.bincount(handle[filled], minlength=len(numbers)) > 0
    aims = dict.fromkeys(MINUS_ONE, NO_TARGET) | {text: n for text, n in numbers.items() if used[n]}
    return handle, sheet.labels("target").numbered(lambda text: aims.get(text, ABSENT))


def _handed_on(handle: Ints, unit: Ints, columns: Mapping[str, Ints]) -> Ints:
    """For rows in order of id and frame, a number that rises where an id passes to another unit.

    A Battle Ram's id may pass to a Barbarian. A Cannon Cart that breaks keeps its full hp, and is one unit.
    """

    def steps(values: Ints) -> tuple[Ints, Ints]:
        return values[:-1], values[1:]

    blank = np.broadcast_to(np.int32(ABSENT), len(handle))
    (name, next_name), (full, next_full) = steps(unit), steps(columns.get("max_hp", blank))
    (hp, next_hp), (state, next_state) = (steps(columns.get(column, blank)) for column in ("hp", "state"))
    named, sized = (name > 0) & (next_name > 0), (full > 0) & (next_full > 0)
    renamed = (name != next_name) & ~(sized & (full == next_full))
    resized = (next_full < full) | (next_full > LEVEL_UP * full)
    redeployed = np.isin(state, (game.WALKING, game.ATTACKING)) & (next_state == game.DEPLOYING)
    another = np.where(named, renamed, np.where(sized, resized, redeployed & (next_hp > hp) & (hp > 0)))
    return np.append(0, np.cumsum(another & (np.diff(handle) == 0)))[: len(handle)]


def _check_lasting_ids(sheet: Sheet, table_rows: Ints, entity: Ints, frame: Ints, ticks: Ints) -> None:
    """Refuses ids that number the rows or the sightings, and so follow no unit."""
    soon_seen_again = np.append(np.diff(ticks) <= NEXT_SIGHTING, False)[frame]
    fleeting = (np.bincount(entity)[entity] == 1) & soon_seen_again
    if len(np.unique(frame[fleeting])) >= 3 and 2 * fleeting.sum() > soon_seen_again.sum():
        raise sheet.fail(
            int(table_rows[fleeting].min()),
            "this id, like most, lasts one frame; an id must stay with one unit from frame to frame",
        )


def _check_last_frame(sheet: Sheet, ids: Coded[str], row_ticks: Ints) -> None:
    """Refuses a file that stops with no line break where the frame before went on to other ids."""
    same_id = ids.codes == ids.codes[-1]
    sheet.check_last_cell(same_id)
    earlier = np.flatnonzero(same_id[:-1])
    if sheet.open_column is None or not len(earlier) or not ids[-1] or (np.diff(row_ticks) < 0).any():
        return
    row = earlier[-1]
    followers = ids.codes[row + 1 :][row_ticks[row + 1 :] == row_ticks[row]]
    if len(followers) and not np.isin(followers, ids.codes[row_ticks == row_ticks[-1]]).any():
        raise sheet.cut_off(
            f"tick {row_ticks[-1]} lacks the ids that follow this one on tick {row_ticks[row]}"
        )


def _each_once(sheet: Sheet, order: Ints, handle: Ints, ticks: Ints, columns: Sequence[Ints]) -> Ints:
    """Of rows in order of id and tick. One that stands twice is scored once, and two that differ are refused."""
    again = np.append(False, (np.diff(handle[order]) == 0) & (np.diff(ticks[order]) == 0))[: len(order)]
    repeats, originals = order[again], order[np.flatnonzero(again) - 1]
    for values in columns:
        for row in repeats[values[repeats] != values[originals]].tolist():
            shown = one_line(sheet.labels("id")[row], 40)
            raise sheet.fail(row, f"id {shown} has two different rows on tick {ticks[row]}")
    return np.asarray(order[~again])


def read_frames(sheet: Sheet, partial: Literal[True] | Collection[str]) -> Table:
    """`partial` names the ids, or is True for all, whose rows may begin after birth and end before death."""
    if not len(sheet):
        raise RecordingError(f"{sheet.name} has no rows")
    ids, cards, units = sheet.labels("id"), sheet.words("card", str), sheet.words("unit", str)
    row_ticks = read_ticks(sheet)
    _check_last_frame(sheet, ids, row_ticks)
    ticks = np.flatnonzero(np.bincount(row_ticks))
    frame = np.searchsorted(ticks, row_ticks).astype(np.int32)
    columns = {name: sheet.ints(name) for name in COLUMNS if name != "target" and name in sheet.columns}
    side, card = sheet.sides().numbered(int), _spelling_numbers(cards)
    given = {
        "card": card > 0,
        "side": side != ABSENT,
        "x": columns["x"] != ABSENT,
        "y": columns["y"] != ABSENT,
    }
    # A row with a tick alone marks a frame with nothing on it.
    filled = np.logical_or.reduce(
        [*given.values(), ids.where(lambda text: text.casefold() not in NOT_RECORDED)]
    )
    handle, columns["target"] = _handles(sheet, ids, filled)
    for name, mask in given.items():
        sheet.require(name, mask | ~filled)
    dead = columns["hp"] == 0 if "hp" in columns else np.zeros(len(sheet), bool)  # some recorders keep them
    listed = np.lexsort((dead, frame, handle))
    listed = listed[filled[listed]]
    rows = _each_once(sheet, listed[~dead[listed]], handle, row_ticks, [side, card, *columns.values()])
    # For each row, the tick on which its id is next listed, if that is as dead.
    falls = np.flatnonzero(dead[listed[1:]] & (np.diff(handle[listed]) == 0))
    seen_dead = np.full(len(sheet), ABSENT, np.int32)
    seen_dead[listed[falls]] = row_ticks[listed[falls + 1]]
    columns = {name: columns.pop(name)[rows] for name in list(columns)}
    handle, frame = handle[rows], frame[rows]
    holder = _handed_on(handle, _spelling_numbers(units)[rows], columns)
    entity = lives([handle, holder, side[rows], card[rows]], frame, ticks, columns, reused=False)
    troop = ~cards.where(lambda name: name.casefold().endswith("tower"))[rows]
    _check_lasting_ids(sheet, rows[troop], entity[troop], frame[troop], ticks)
    limits.ENTITIES.check(int(entity.max(initial=-1)) + 1)
    columns["target"] = recorded_targets(handle, frame, entity, columns)
    if partial is not True and (unknown := set(partial) - set(ids.values)):
        raise RecordingError(f"battle.json names the track {one_line(min(unknown), 40)!r}, which no row has")
    entities = []
    for first, last in zip(rows[first_rows(entity, frame)], rows[first_rows(entity, -frame)], strict=True):
        is_partial, death = partial is True or ids[first] in partial, int(seen_dead[last])
        latest = int(ticks[-1]) if death == ABSENT else max(death - 1, int(row_ticks[last]))
        span = (0 if is_partial else int(row_ticks[first]), latest) if is_partial or death != ABSENT else None
        entities.append(Entity(int(side[first]), cards[first], units[first] or None, may_live=span))
    return Table.build(ticks, entities, entity, frame, columns).check()
