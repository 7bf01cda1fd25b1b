"""Reads the states that royalesim's adapter sends in place of frames."""

import msgspec
import numpy as np
from msgspec import Struct

from parity.engines.protocol import NativeState
from parity.engines.royalesim import entity_rows
from parity.model import game
from parity.model.errors import RecordingError
from parity.model.recording import Effect
from parity.model.table import (
    Ints,
    Table,
)


class StateLayout(Struct):
    """What the adapter sends beside the states."""

    entity_fields: list[str]
    spell_fields: list[str]
    cards: list[str]
    unit_types: list[str]
    routes: bytes  # int32: frame, uid, length, next node and last node, over and over
    contacts: bytes  # frame, uid and offset


def read_states(
    layout: msgspec.Raw, states: list[NativeState], ticks: Ints, recorder: bool, whole: bool
) -> tuple[Table, list[Effect]]:
    """`recorder` also reads what a capture holds. `whole` is false where the engine failed on the way."""
    native = msgspec.json.decode(layout, type=StateLayout)
    row = entity_rows.row_type(tuple(native.entity_fields))
    if len(states) > len(ticks) or (whole and len(states) < len(ticks)):
        raise RecordingError(f"it gives {len(states)} states for {len(ticks)} ticks")
    if not states:
        none = np.empty(0, np.int32)
        return Table.build(ticks, [], none, none, {"x": none, "y": none}), []
    rows = entity_rows.Rows([state.entities for state in states], native.cards, native.unit_types, row)
    routes = np.frombuffer(native.routes, np.int32).reshape(-1, 5)
    contacts = np.frombuffer(native.contacts, np.int32).reshape(-1, 3)
    path_n, route, goal = rows.spread(routes, [0, -1, -1])
    extra = {"path_n": path_n, "route": route, "goal": goal, "contact": rows.spread(contacts, [0])[0]}
    if not recorder:
        return rows.table(ticks, extra), []
    extra |= {name: rows.column(name) for name in ("deploy_ticks", "status_flags", "level")}
    effects = []
    for frame, state in enumerate(states):
        for values in msgspec.json.decode(state.spells, type=list[list[int]]):
            spell = dict(zip(native.spell_fields, values, strict=True))
            x, y, aim_x, aim_y = (spell[name] // game.SUBTILES for name in ("x", "y", "aim_x", "aim_y"))
            if spell["card_id"] >= 0:
                effects.append(
                    Effect(frame, spell["team"], native.cards[spell["card_id"]], x, y, aim_x, aim_y)
                )
    return rows.table(ticks, extra), effects
