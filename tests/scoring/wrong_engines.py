"""Engines that are wrong in one way each. Each takes a right player, `(script, ticks) -> Played`, and an amount."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from parity.model.table import NO_TARGET, Table

SPELLS = ("Zap", "Fireball", "Poison", "Arrows", "Lightning", "Snowball", "Earthquake")
GROUPS = ("Skeletons", "Goblins", "Minions", "Archer", "SpearGoblins")


def misreading(cards, field):
    def wrong(play, amount):
        def edited(one):
            return structs.replace(one, **{field: getattr(one, field) + amount}) if one.card in cards else one

        def player(script, ticks):
            plays = sorted(map(edited, script.plays), key=lambda one: one.tick)
            return play(structs.replace(script, plays=plays), ticks)

        return player

    return wrong


def editing(edit):
    """`edit` is given a table of every tick, and gives its entities and each row's entity, tick and columns."""

    def wrong(play, amount):
        def player(script, ticks):
            played = play(script, np.arange(ticks[-1] + 1))
            entities, entity, tick, columns = edit(played.table, script, amount)
            kept = np.isin(tick, ticks)
            columns = {name: values[kept] for name, values in columns.items()}
            table = Table.build(ticks, entities, entity[kept], np.searchsorted(ticks, tick[kept]), columns)
            return replace(played, table=table)

        return player

    return wrong


def rows_again(table, rows, entity, tick, **values):
    """With more rows, which are copies but for these."""
    columns = {name: np.append(old, values.get(name, old[rows])) for name, old in table.columns.items()}
    return list(table.entities) * 2, np.append(table.entity, entity), np.append(table.frame, tick), columns


def linger(table, script, ticks):
    rows = np.repeat((table.bounds[1:] - 1)[~table.is_tower], ticks)
    return rows_again(table, rows, table.entity[rows], table.frame[rows] + 1 + np.arange(len(rows)) % ticks)


def double(table, script, ticks):
    rows = np.flatnonzero(~table.is_tower[table.entity] & (ages(table) < ticks))
    values = {"x": 9000, "y": 16000, "target": NO_TARGET}
    values = {name: np.full(len(rows), value) for name, value in values.items()}
    return rows_again(table, rows, table.entity[rows] + len(table.entities), table.frame[rows], **values)


def ages(table):
    return np.arange(len(table)) - table.bounds[table.entity]


def without(table, lost):
    columns = {name: values[~lost] for name, values in table.columns.items()}
    return table.entities, table.entity[~lost], table.frame[~lost], columns


def hide_spawns(table, script, ticks):
    played = np.isin(table.seen_ticks[0], [0, *(one.tick for one in script.plays)])
    return without(table, ~played[table.entity] & (ages(table) < ticks))


def clear_early(table, script, ticks):
    last = table.seen_ticks[1][table.entity]
    return without(table, (last < table.ticks[-1]) & (table.frame > last - ticks))


# Each with the amounts that it is tried with, and the open value that can make up for it.
WRONG = {
    "late spells": (misreading(SPELLS, "tick"), (1, 2, 5), "tick"),
    "strong spells": (misreading(SPELLS, "level"), (1, -1), "level"),
    "groups aside": (misreading(GROUPS, "x"), (1000, -1000), "x"),
    "late deaths": (editing(linger), (1, 3, 100), None),
    "early deaths": (editing(clear_early), (1, 3), None),
    "late spawns": (editing(hide_spawns), (1, 3, 8), None),
    "phantoms": (editing(double), (1, 3, 30), None),
}
