"""Gives the engine the recorded units that it does not make, so that their absence hides no later mistake."""

import math
from bisect import bisect_right
from collections.abc import Collection, Sequence

from parity.diagnosis.replay.partners import Partners, UnitId
from parity.diagnosis.replay.slips import Corrected
from parity.engines.protocol import NO_ID, Correction, NewUnit, Row
from parity.engines.session import Session
from parity.model import game
from parity.model.script import Script
from parity.model.table import Table

TUNNEL = 2 * game.TILE  # one that goes further before it can act was not simply put down


class Additions:
    def __init__(
        self, session: Session, script: Script, truth: Table, partners: Partners, result: Corrected
    ) -> None:
        self._session, self._script, self._entities = session, script, truth.entities
        self._ticks: list[int] = truth.ticks.tolist()
        self._first_seen: list[int] = truth.seen_ticks[0].tolist()
        self._partners, self._result = partners, result
        self._considered: set[int] = set()

    def due(
        self, frame: int, present: Collection[UnitId], corrections: Sequence[Correction]
    ) -> list[Correction]:
        """For the units that the engine lacks from this frame on. One that it makes a little later is waited for."""
        if frame not in self._result.lacking or "units" not in self._session.sets:
            return []
        lacking = set(self._result.lacking[frame]) - self._considered
        self._considered |= lacking
        described = ((number, self._described(number, frame)) for number in sorted(lacking))
        wanted = {number: new for number, new in described if new}
        if not wanted:
            return []
        late = self._out_of_turn(
            [(tick, row) for tick, row in self._coming(frame, corrections) if row.id not in present]
        )
        additions = []
        for number, new in wanted.items():
            if not any(self._partners.alike(self._entities[number], row) for row in late):
                self._result.added[number] = self._ticks[frame] + 1 + new.deploy
                row = self._result.boards[frame][number]
                additions.append(Correction(NO_ID, row.x, row.y, new=new))
        return additions

    def _described(self, number: int, frame: int) -> NewUnit | None:
        """As it is to stand on the next tick. It has the level of its card's latest play."""
        entity, boards = self._entities[number], self._result.boards
        own = (p for p in self._script.plays if (p.side, p.card) == (entity.side, entity.card))
        levels = [play.level for play in own if play.tick <= self._ticks[frame] and play.kind != "ability"]
        seen = (k for k in range(frame, len(boards)) if number in boards[k])
        ready = next((k for k in seen if boards[k][number].state != game.DEPLOYING), None)
        if not entity.unit or not levels or ready is None:
            return None
        now, then = boards[frame][number], boards[ready][number]
        deploy = max(self._ticks[ready] - self._ticks[frame] - 1, 0)
        stays = math.hypot(then.x - now.x, then.y - now.y) <= TUNNEL and now.state != game.UNDERGROUND
        return NewUnit(entity.side, entity.card, entity.unit, levels[-1], deploy) if stays else None

    def _coming(self, frame: int, corrections: Sequence[Correction]) -> list[tuple[int, Row]]:
        """Each engine unit's first row, of the frames on which one may still come late."""
        tick = self._ticks[frame]
        ticks = self._ticks[frame + 1 : bisect_right(self._ticks, tick + game.LIFE_WINDOW)]
        boards = self._session.peek(tick, corrections, ticks)
        return list(
            {row.id: (board.tick, row) for board in reversed(boards) for row in board.entities}.values()
        )

    def _out_of_turn(self, coming: Sequence[tuple[int, Row]]) -> list[Row]:
        """Those that do not come just when another recorded unit like them does."""
        free, late = dict(enumerate(self._first_seen)), []
        for tick, row in coming:
            due = (
                k for k, seen in free.items() if seen == tick and self._partners.alike(self._entities[k], row)
            )
            if (number := next(due, None)) is None:
                late.append(row)
            else:
                del free[number]
        return late
