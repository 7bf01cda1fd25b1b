"""Pairs the units that are new on a frame of a corrected replay, and deals with those that only one side has.

The engine's is left to wait if the recording will soon show it, and is removed if not. The recording's is waited for
if the engine will soon make it, and is put down if not, so that its absence hides no later mistake.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence

from parity.diagnosis.replay.partners import Partners, Rows, Turns
from parity.diagnosis.replay.slips import Corrected, RecordedRow, Slip, SlipKind
from parity.engines.protocol import NO_ID, Correction, NewUnit, Row, UnitId
from parity.engines.session import Session
from parity.model import game
from parity.model.script import Script
from parity.model.table import Table
from parity.scoring.following import follows

LONGEST_DEPLOY = 60  # frames, until the last member of a group sets off
NOT_READY = (game.DEPLOYING, game.WAITING)
TUNNEL = 2 * game.TILE  # one that goes further before it can act was not simply put down
CORNERS = [(x, y) for x in (500, game.WIDTH - 500) for y in (1500, game.HEIGHT - 1500)]


class Newcomers:
    def __init__(
        self,
        session: Session,
        script: Script,
        truth: Table,
        partners: Partners,
        result: Corrected,
        slip: Callable[[int, SlipKind, int | None, Row | None], Slip],
    ) -> None:
        self._session, self._script, self._entities = session, script, truth.entities
        self._partners, self._result, self._slip = partners, result, slip
        self._ticks: list[int] = truth.ticks.tolist()
        self._first_seen: list[int] = truth.seen_ticks[0].tolist()
        self._earliest, self._latest = (ticks.tolist() for ticks in truth.possible_ticks)
        self._follows = follows(script)
        self.given_up: set[UnitId] = set()  # the engine's units that will find no partner
        self._excused: dict[
            UnitId, Slip
        ] = {}  # those that the recorder may have lost so far, each as an extra one
        self._considered: set[int] = set()  # the entities that were put down, or found not to need it

    def pair(self, frame: int, rows: Rows) -> list[Correction]:
        """Gives what removes the engine's units that will find no partner."""
        board, partners, result = self._result.boards[frame], self._partners, self._result
        self.given_up &= rows.keys()
        if partners.are_just(board, rows):
            return []
        unpaired = (
            row for unit, row in rows.items() if unit not in partners.of_unit and unit not in self.given_up
        )
        new = [row for row in unpaired if self._follows(row.side, row.card, row.x, row.y)]
        newcomers = [one for entity, one in board.items() if entity not in partners.of_entity]
        partners.assign(newcomers, new, self._turns(frame, newcomers, new))
        for one in newcomers if self._script.lapse else ():
            if sum(partners.stands_as(one, row) for row in rows.values()) > 1:
                partners.stacked.add(one.entity)
        if lacking := [entity for entity in board if entity not in partners.of_entity]:
            result.lacking[frame] = lacking
            killed = (slip.entity for slip in result.slips[-len(board) - 1 :] if slip.frame == frame)
            noted = {*result.lacking.get(frame - 1, ()), *killed}
            result.slips += [self._slip(frame, "missing", e, None) for e in lacking if e not in noted]
        removals = [self._wait_or_remove(frame, row) for row in new if row.id not in partners.of_unit]
        strangers = (self.given_up | partners.awaited) & (rows.keys() - partners.of_unit.keys())
        if strangers:
            result.strangers[frame] = [row for unit, row in rows.items() if unit in strangers]
        return [removal for removal in removals if removal]

    def _turns(self, frame: int, newcomers: Sequence[RecordedRow], new: Sequence[Row]) -> Turns | None:
        """A group's members set off one after another. Where they are misplaced, the nearest may have another turn."""
        waiting = [one for one in newcomers if one.state in NOT_READY]
        if min(len(waiting), len(new)) < 2:
            return None
        if all(any(math.dist((one.x, one.y), (r.x, r.y)) <= game.PUSH for r in new) for one in waiting):
            return None
        ahead = slice(frame + 1, min(frame + LONGEST_DEPLOY, self._result.frames))
        played = self._session.peek(self._ticks[frame], [], self._ticks[ahead])
        recorded = Counter(e for b in self._result.boards[ahead] for e in b if b[e].state in NOT_READY)
        engines = Counter(row.id for board in played for row in board.entities if row.state in NOT_READY)
        return [recorded[one.entity] for one in newcomers], [engines[row.id] for row in new]

    # The engine's units that the recording lacks.

    def _wait_or_remove(self, frame: int, row: Row) -> Correction | None:
        tick, entities, awaited = self._ticks[frame], self._entities, self._partners.awaited
        due = [
            entity
            for entity, seen in enumerate(self._first_seen)
            if (tick < seen <= tick + game.LIFE_WINDOW or self._is_lost(entity, frame))
            and self._partners.alike(entities[entity], row)
        ]
        shown_late = any(min(self._earliest[e], entities[e].born or self._earliest[e]) <= tick for e in due)
        hidden = shown_late or not (0 <= row.x <= game.WIDTH and 0 <= row.y <= game.HEIGHT)
        if self._script.lapse and row.id not in awaited:
            self._excused[row.id] = self._slip(frame, "extra", None, row)
        if excused := self._excused.get(row.id):
            # The recorder may miss a short life whole.
            hidden |= frame - excused.frame < self._script.lapse
            if not hidden:
                self._result.slips.append(self._excused.pop(row.id))
        elif not hidden and row.id not in awaited:
            self._result.slips.append(self._slip(frame, "extra", None, row))
        if due or hidden:
            awaited.add(row.id)
            return None
        self.given_up.add(row.id)
        return self._removal(frame, row)

    def _is_lost(self, entity: int, frame: int) -> bool:
        """Whether it has no partner yet, and may be alive unseen."""
        if entity in self._partners.of_entity or entity in self._result.boards[frame]:
            return False
        return bool(self._earliest[entity] <= self._ticks[frame] <= self._latest[entity])

    def _removal(self, frame: int, row: Row) -> Correction:
        """An engine that can only kill a unit does so in the emptiest corner, where its death harms nothing."""
        if "removal" in self._session.sets:
            return Correction(row.id, remove=True)
        points = [(one.x, one.y) for one in self._result.boards[frame].values()]
        x, y = max(CORNERS, key=lambda corner: min((math.dist(corner, p) for p in points), default=0))
        return Correction(row.id, x, y, hp=0)

    # The recording's units that the engine lacks.

    def additions(self, frame: int, rows: Rows, corrections: Sequence[Correction]) -> list[Correction]:
        """What puts down those that it lacks from this frame on. `corrections` are the frame's others."""
        lacking = sorted(set(self._result.lacking.get(frame, ())) - self._considered)
        self._considered.update(lacking)
        wanted = {entity: new for entity in lacking if (new := self._described(entity, frame))}
        if not wanted or "units" not in self._session.sets:
            return []
        late, additions = self._late(frame, rows, corrections), []
        for entity, new in wanted.items():
            if not any(self._partners.alike(self._entities[entity], row) for row in late):
                self._result.added[entity] = self._ticks[frame] + 1 + new.deploy
                one = self._result.boards[frame][entity]
                additions.append(Correction(NO_ID, one.x, one.y, new=new))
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

    def _late(self, frame: int, rows: Rows, corrections: Sequence[Correction]) -> list[Row]:
        """The units that the engine is about to make, but for any that comes just when a recorded one like it does."""
        tick = self._ticks[frame]
        ticks = self._ticks[frame + 1 : bisect_right(self._ticks, tick + game.LIFE_WINDOW)]
        boards = self._session.peek(tick, corrections, ticks)
        firsts = {row.id: (board.tick, row) for board in reversed(boards) for row in board.entities}
        free, late = dict(enumerate(self._first_seen)), []
        for born, row in (first for unit, first in firsts.items() if unit not in rows):
            due = (
                k for k, seen in free.items() if seen == born and self._partners.alike(self._entities[k], row)
            )
            if (entity := next(due, None)) is None:
                late.append(row)
            else:
                del free[entity]
        return late
