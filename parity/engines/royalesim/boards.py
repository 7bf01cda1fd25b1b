"""Reads the boards that royalesim's adapter sends, in place of frames, in answer to `advance`."""

import functools
from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from parity.engines.protocol import Frame, Row, Shot
from parity.engines.royalesim.worker.naming import NO_ROUTE, TROOP, id_of, name_of
from parity.model.game import ATTACKING, DEPLOYING, IDLE, SUBTILES, WALKING
from parity.model.table import NO_TARGET

LATER_FIELDS = {"unit_type": -1}  # that an older release lacks, each with what stands for it


class BoardLayout(Struct):
    """What the adapter says of its rows in answer to `start`."""

    entity_fields: tuple[str, ...]
    shot_fields: tuple[str, ...]
    cards: list[str]
    unit_types: list[str]


@functools.cache
def _decoder(entity_fields: tuple[str, ...], shot_fields: tuple[str, ...]) -> "msgspec.json.Decoder[Any]":
    lacking = [(name, int, value) for name, value in LATER_FIELDS.items() if name not in entity_fields]
    entity: Any = msgspec.defstruct("Entity", [*entity_fields, *lacking], array_like=True, gc=False)
    shot: Any = msgspec.defstruct("Projectile", shot_fields, array_like=True, gc=False)
    board: Any = msgspec.defstruct(
        "Board", [("entities", list[entity]), ("projectiles", list[shot]), "routes"]
    )
    return msgspec.json.Decoder(list[board])


class BoardReader:
    def __init__(self, described: msgspec.Raw) -> None:
        layout = msgspec.json.decode(described, type=BoardLayout)
        self._decoder = _decoder(layout.entity_fields, layout.shot_fields)
        self._cards = dict(enumerate(layout.cards))
        self._name = functools.cache(functools.partial(name_of, cards=layout.cards, units=layout.unit_types))

    def frames(self, boards: msgspec.Raw, ticks: Sequence[int]) -> list[Frame]:
        return list(map(self._frame, ticks, self._decoder.decode(boards)))

    def _frame(self, tick: int, board: Any) -> Frame:
        own_ids = [id_of(e.uid, e.kind, e.card_id, e.x, e.y) for e in board.entities]
        ids = {entity.uid: own for entity, own in zip(board.entities, own_ids, strict=True)}
        routes, rows = iter(board.routes), []
        for entity, own in zip(board.entities, own_ids, strict=True):
            card, unit, kind = self._name(entity.kind, entity.card_id, entity.status_flags, entity.unit_type)
            path_n, route, goal = islice(routes, 3) if entity.kind == TROOP else NO_ROUTE
            if entity.deploy_ticks > 0:
                state = DEPLOYING
            elif entity.attack_phase:
                state = ATTACKING
            else:
                state = WALKING if entity.kind == TROOP else IDLE
            x, y, target = entity.x // SUBTILES, entity.y // SUBTILES, ids.get(entity.target_uid, NO_TARGET)
            row: Any = Row(own, entity.team, card, x, y, unit, kind, target, entity.hp, entity.max_hp)
            row.path_n, row.route, row.goal = path_n, route, goal
            row.shield, row.state, row.radius = entity.shield, state, entity.radius // SUBTILES
            row.stun, row.knockback, row.buffs = entity.stun_ticks, entity.knockback_ticks, len(entity.buffs)
            rows.append(row)
        return Frame(tick, rows, [self._shot(shot, ids) for shot in board.projectiles])

    def _shot(self, shot: Any, ids: dict[int, int]) -> Shot:
        card, target = self._cards.get(shot.firer_card_id), ids.get(shot.target_uid, NO_TARGET)
        return Shot(shot.team, shot.x // SUBTILES, shot.y // SUBTILES, card, target)
