"""Plays a script, and on each frame that differs notes how, puts the engine's units right, and goes on."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from parity.diagnosis.replay.additions import Additions
from parity.diagnosis.replay.inner_state import InnerState
from parity.diagnosis.replay.partners import Partners, Turns, UnitId
from parity.diagnosis.replay.slips import Answer, Board, Corrected, RecordedRow, Slip, SlipKind, boards_of
from parity.engines.protocol import Correction, Frame, Row
from parity.engines.session import Session
from parity.model import game
from parity.model.inner import Inner
from parity.model.script import Script
from parity.model.table import ABSENT, NO_TARGET, OUTSIDER, Table
from parity.scoring.following import follows

SPARE_HP = 100_000  # lets a unit live through any one frame
LONGEST_LEAP = 64  # frames that are asked for at once
# Frames without a correction before the first leap. They double whenever a leap passes one, as going back is dear.
LEAST_PATIENCE, MOST_PATIENCE = 2, 32
LONGEST_DEPLOY = 60  # frames, until the last member of a group sets off
NOT_READY = (game.DEPLOYING, game.WAITING)
CORNERS = [(x, y) for x in (500, game.WIDTH - 500) for y in (1500, game.HEIGHT - 1500)]
Rows = dict[UnitId, Row]


def corrected_replay(
    session: Session,
    script: Script,
    truth: Table,
    first_frame: int = 0,
    frames: int | None = None,
    inner: Inner | None = None,
) -> Corrected:
    """The frames before `first_frame` are known to be exact, and are passed over. Only so many `frames` are played."""
    return _Replay(session, script, truth, frames, inner or Inner()).run(first_frame)


def _differ(recorded: int, engine: int | None) -> bool:
    return recorded != engine and recorded != ABSENT and engine is not None


class _Replay:
    def __init__(
        self, session: Session, script: Script, truth: Table, frames: int | None, inner: Inner
    ) -> None:
        self._session, self._script, self._truth = session, script, truth
        self._ticks: list[int] = truth.ticks[:frames].tolist()
        self._earliest, self._latest = (ticks.tolist() for ticks in truth.possible_ticks)
        self._first_seen, self._last_seen = (ticks.tolist() for ticks in truth.seen_ticks)
        self._births = sorted({*truth.frame[truth.bounds[:-1]].tolist(), len(self._ticks)})  # as frames
        self._partners = Partners(script, truth)
        self._follows = follows(script)
        self._awaited: set[UnitId] = set()  # units that are early, and whose partner is still to come
        self._given_up: set[UnitId] = set()
        # Units that the recorder may have lost so far, each as an extra one.
        self._excused: dict[UnitId, Slip] = {}
        self._revived: set[int] = set()
        self._previous = Frame(0, [])
        self._result = Corrected(
            boards_of(truth), timers_set="timers" in session.sets, seen_shots=inner.shots
        )
        self._inner = InnerState(self._result.boards, truth, inner.routes)
        self._additions = Additions(session, script, truth, self._partners, self._result)

    def run(self, first_frame: int) -> Corrected:
        session, frame, quiet, patience = self._session, max(first_frame - 1, 0), 0, LEAST_PATIENCE
        self._result.first_frame = frame
        corrections: list[Correction] = []
        while frame < len(self._ticks) and self._result.engine_end is None:
            leap = min(quiet, LONGEST_LEAP) if session.can_save and quiet >= patience else 1
            # A leap ends on the next birth, since that is where most mistakes begin.
            end = min(frame + leap, self._births[bisect_left(self._births, frame)] + 1)
            played = session.advance(corrections, self._ticks[frame:end])
            for board in played:
                corrections = self._compare(frame, board)
                frame, quiet = frame + 1, 0 if corrections else quiet + 1
                if corrections or session.tick != played[-1].tick:
                    break
            if session.tick != board.tick:
                session.back_to(board.tick)
                patience = min(2 * patience, MOST_PATIENCE)
            if session.end is not None and session.end < board.tick < self._ticks[-1]:
                self._result.engine_end = session.end
        self._result.frames, self._result.last_partners = frame, self._partners.latest
        self._result.slips.sort(key=lambda slip: slip.frame)  # an extra unit may be known for one only later
        return self._result

    def _note(self, frame: int, kind: SlipKind, entity: int | None, row: Row | None) -> None:
        self._result.slips.append(self._slip(frame, kind, entity, row))

    def _slip(self, frame: int, kind: SlipKind, entity: int | None, row: Row | None) -> Slip:
        recorded = None if entity is None else self._result.boards[frame].get(entity)
        target = ABSENT if row is None or row.target is None else row.target
        aim = target if target in (ABSENT, NO_TARGET) else self._partners.of_unit.get(target, OUTSIDER)
        return Slip(frame, kind, entity, recorded, row, int(aim), self._previous.shots)

    def _compare(self, frame: int, board: Frame) -> list[Correction]:
        tick, recorded, partners = self._ticks[frame], self._result.boards[frame], self._partners
        rows = as_played = {row.id: row for row in board.entities}
        if answers := self._exact_answers(frame, rows):
            self._result.answers += answers
            self._previous = board
            return []
        noted = len(self._result.slips)
        self._hand_over(frame, rows)
        self._trade_unseen(frame, rows)
        gone = (e for e, unit in partners.of_entity.items() if unit not in rows)
        killed = [e for e in gone if e in recorded or self._comes_back(e, frame, rows)]
        spared = [e for e, unit in partners.of_entity.items() if unit in rows and tick > self._latest[e]]
        # One that the engine kills out of sight is kept alive, and noted when the recording next shows it.
        self._revived.update(killed)
        back = sorted(self._revived & recorded.keys())
        self._revived.difference_update(back)
        for entity in back:
            self._note(frame, "killed", entity, None)
        for entity in spared:
            self._note(frame, "spared", entity, rows[partners.of_entity[entity]])
        if killed or spared:
            board = self._again(frame, killed, spared)
            rows = {row.id: row for row in board.entities}
        for entity, unit in list(partners.of_entity.items()):
            if unit not in rows or tick > self._latest[entity]:
                partners.part(entity)
                self._given_up.add(unit)
        known = set(partners.of_entity)
        corrections = self._pair_newcomers(frame, rows)
        self._trade_unseen(frame, rows)
        self._untangle(recorded, rows)
        for entity, unit in partners.of_entity.items():
            if entity not in recorded:
                continue
            one, row, played = recorded[entity], rows[unit], as_played.get(unit, rows[unit])
            kinds = self._differences(one, row, rows)
            if entity not in back:
                answer = played if entity in known else row
                aim = None if answer.target is None else partners.of_unit.get(answer.target)
                self._result.answers.append(Answer(frame, entity, answer, aim))
            if entity not in known and kinds:
                self._note(frame, "birth", entity, row)
            elif entity in known and entity not in back:
                for kind in kinds if played is row else self._differences(one, played, as_played):
                    self._note(frame, kind, entity, played)
            if kinds and kinds != ["path_n"]:
                corrections.append(self._correction(one, row, kinds))
        self._previous = board
        slips = [slip for slip in self._result.slips[noted:] if slip.frame == frame]
        corrections = self._with_inner_state(corrections, frame, slips, rows)
        return corrections + self._additions.due(frame, rows, corrections)

    def _exact_answers(self, frame: int, rows: Rows) -> list[Answer] | None:
        """Nearly every frame has just the partners of the one before, and none differs. Nothing more is then to do."""
        recorded, units, entities = (
            self._result.boards[frame],
            self._partners.of_entity,
            self._partners.of_unit,
        )
        if (
            self._revived
            or self._given_up
            or recorded.keys() != units.keys()
            or rows.keys() != entities.keys()
        ):
            return None
        answers = []
        for entity, unit in units.items():
            row = rows[unit]
            if self._differences(recorded[entity], row, rows):
                return None
            answers.append(
                Answer(frame, entity, row, None if row.target is None else entities.get(row.target))
            )
        return answers

    def _differences(self, recorded: RecordedRow, row: Row, rows: Rows) -> list[SlipKind]:
        kinds: list[SlipKind] = []
        if _differ(recorded.hp, row.hp) or _differ(recorded.shield, row.shield):
            kinds.append("hp")
        if recorded.target != ABSENT and row.target not in (
            None,
            self._partners.of_entity.get(recorded.target),
        ):
            both_none = row.target not in rows and (recorded.aimless or recorded.target == NO_TARGET)
            unseen = (
                recorded.aimless and row.target not in self._partners.of_unit and row.target in self._awaited
            )
            kinds += [] if both_none or unseen else ["target"]
        if recorded.x != row.x or recorded.y != row.y:
            kinds.append("position")
        if _differ(recorded.path_n, row.path_n):
            kinds.append("path_n")
        return kinds

    def _correction(self, recorded: RecordedRow, row: Row, kinds: Sequence[SlipKind]) -> Correction:
        correction = Correction(row.id)
        if "position" in kinds:
            correction.x, correction.y = recorded.x, recorded.y
        if "hp" in kinds:
            correction.hp = recorded.hp if _differ(recorded.hp, row.hp) else None
            correction.shield = recorded.shield if _differ(recorded.shield, row.shield) else None
        if "target" in kinds:
            target = self._partners.of_entity.get(recorded.target, NO_TARGET)
            correction.target = target if target != row.target else None
        return correction

    def _with_inner_state(
        self, corrections: list[Correction], frame: int, slips: Sequence[Slip], rows: Rows
    ) -> list[Correction]:
        by_unit, partners = (
            {correction.id: correction for correction in corrections},
            self._partners.of_entity,
        )
        for one in self._inner.mistimed(slips) if self._result.timers_set else ():
            if one.entity in partners:
                correction = by_unit.setdefault(partners[one.entity], Correction(partners[one.entity]))
                correction.attack_progress, correction.attack_load = one.attack_progress, one.attack_load
                self._result.retimed.setdefault(one.entity, []).append(frame)
        astray = (slip.recorded for slip in slips if slip.kind in ("birth", "position", "path_n"))
        for one in filter(None, astray) if "nodes" in self._session.sets else ():
            row = rows[partners[one.entity]]
            if (nodes := self._inner.route(frame, one, row)) is not None:
                by_unit.setdefault(row.id, Correction(row.id)).nodes = nodes
                self._result.rerouted.setdefault(one.entity, []).append(frame)
            if "steering" in self._session.sets and (steering := self._inner.steering(frame, one)):
                correction = by_unit.setdefault(row.id, Correction(row.id))
                correction.contact, correction.heading = steering.contact, steering.heading
                if (
                    correction.nodes is not None or row.route == one.route
                ):  # else it would lead to another node
                    correction.segment = steering.segment
        return list(by_unit.values())

    def _again(self, frame: int, killed: Sequence[int], spared: Sequence[int]) -> Frame:
        """Plays a frame again so that just those die in it who die in the recording, with all that a death brings."""
        before, tick, partners = self._ticks[frame - 1], self._ticks[frame], self._partners.of_entity
        corrections = [*self._session.back_to(before)]
        corrections += [Correction(partners[entity], hp=SPARE_HP) for entity in killed]
        if spared and tick - 1 > before:
            self._session.advance(corrections, [tick - 1], keep=True)
            corrections = []
        corrections += [Correction(partners[entity], hp=0) for entity in spared]
        return self._session.advance(corrections, [tick], keep=True)[0]

    def _untangle(self, recorded: Board, rows: Rows) -> None:
        pairs = [
            (recorded[entity], rows[unit])
            for entity, unit in self._partners.of_entity.items()
            if entity in self._partners.stacked and entity in recorded
        ]
        astray = [(one, row) for one, row in pairs if (one.x, one.y) != (row.x, row.y)]
        if len(astray) > 1:
            self._partners.assign([one for one, _ in astray], [row for _, row in astray])

    def _comes_back(self, entity: int, frame: int, rows: Rows) -> bool:
        """Whether the recorder has merely lost it. A charmed unit is away too, as a new one of the other side."""
        own = self._truth.entities[entity]
        new = (row for unit, row in rows.items() if unit not in self._partners.of_unit)
        charmed = any(row.card == own.card and row.side != own.side for row in new)
        return bool(self._script.lapse) and self._ticks[frame] < self._last_seen[entity] and not charmed

    def _hand_over(self, frame: int, rows: Rows) -> None:
        """A new entity on the very point of a unit whose own is never seen again may be that one under a new id."""
        recorded, partners = self._result.boards[frame], self._partners
        for entity in sorted(recorded.keys() - partners.of_entity.keys()) if self._script.lapse else ():
            there = [unit for unit, row in rows.items() if self._stands_as(recorded[entity], row)]
            before = partners.of_unit.get(there[0]) if len(there) == 1 else None
            if before is not None and self._last_seen[before] < self._ticks[frame]:
                partners.part(before)
                partners.join(entity, there[0])

    def _trade_unseen(self, frame: int, rows: Rows) -> None:
        """Gives an entity the unit on its very point, if that unit's own entity is out of sight or yet to be seen.

        Of units that stand on one point, a recorder that loses units may show only one until they have parted.
        """
        recorded, partners = self._result.boards[frame], self._partners
        for entity in sorted(partners.stacked & recorded.keys() & partners.of_entity.keys()):
            one, own = recorded[entity], partners.of_entity[entity]
            if own in rows and not self._differences(one, rows[own], rows):
                continue
            free = (row for unit, row in rows.items() if partners.of_unit.get(unit) not in recorded)
            same = (
                row for row in free if self._stands_as(one, row) and not self._differences(one, row, rows)
            )
            if there := next(same, None):
                partners.part(entity)
                if (other := partners.of_unit.get(there.id)) is not None:
                    partners.join(other, own)
                    partners.stacked.add(other)
                partners.join(entity, there.id)

    def _stands_as(self, recorded: RecordedRow, row: Row) -> bool:
        entity = self._truth.entities[recorded.entity]
        return (recorded.x, recorded.y) == (row.x, row.y) and self._partners.alike(entity, row)

    def _pair_newcomers(self, frame: int, rows: Rows) -> list[Correction]:
        """Pairs those that have no partner yet. Gives what removes the engine's units that will find none."""
        board, partners, result = self._result.boards[frame], self._partners, self._result
        self._given_up &= rows.keys()
        if len(board) == len(rows) == len(partners.of_entity) and board.keys() == partners.of_entity.keys():
            return []
        new = [
            row
            for unit, row in rows.items()
            if unit not in partners.of_unit
            and unit not in self._given_up
            and self._follows(row.side, row.card, row.x, row.y)
        ]
        newcomers = [one for entity, one in board.items() if entity not in partners.of_entity]
        partners.assign(newcomers, new, self._turns(frame, newcomers, new))
        if self._script.lapse:
            partners.stacked |= {
                one.entity for one in newcomers if sum(self._stands_as(one, row) for row in rows.values()) > 1
            }
        lacking = [entity for entity in board if entity not in partners.of_entity]
        noted = {
            *result.lacking.get(frame - 1, ()),
            *(s.entity for s in result.slips[-len(board) - 1 :] if s.frame == frame),
        }
        for entity in (entity for entity in lacking if entity not in noted):
            self._note(frame, "missing", entity, None)
        removals = [self._stranger(frame, row) for row in new if row.id not in partners.of_unit]
        strangers = [
            rows[unit]
            for unit in self._given_up | self._awaited
            if unit in rows and unit not in partners.of_unit
        ]
        if lacking:
            result.lacking[frame] = lacking
        if strangers:
            result.strangers[frame] = strangers
        return [removal for removal in removals if removal]

    def _turns(self, frame: int, newcomers: Sequence[RecordedRow], new: Sequence[Row]) -> Turns | None:
        """A group's members set off one after another. Where they are misplaced, the nearest may have another turn."""
        waiting = [one for one in newcomers if one.state in NOT_READY]
        if min(len(waiting), len(new)) < 2:
            return None
        if all(any(math.dist((one.x, one.y), (r.x, r.y)) <= game.PUSH for r in new) for one in waiting):
            return None
        ahead = slice(frame + 1, min(frame + LONGEST_DEPLOY, len(self._ticks)))
        played = self._session.peek(self._ticks[frame], [], self._ticks[ahead])
        recorded = Counter(e for b in self._result.boards[ahead] for e in b if b[e].state in NOT_READY)
        engines = Counter(row.id for board in played for row in board.entities if row.state in NOT_READY)
        return [recorded[one.entity] for one in newcomers], [engines[row.id] for row in new]

    def _stranger(self, frame: int, row: Row) -> Correction | None:
        """A unit that the recording will show soon is left to wait for it. Any other is removed."""
        tick, entities = self._ticks[frame], self._truth.entities
        due = [
            entity
            for entity, seen in enumerate(self._first_seen)
            if (tick < seen <= tick + game.LIFE_WINDOW or self._is_lost(entity, frame))
            and self._partners.alike(entities[entity], row)
        ]
        shown_late = any(min(self._earliest[e], entities[e].born or self._earliest[e]) <= tick for e in due)
        hidden = shown_late or not (0 <= row.x <= game.WIDTH and 0 <= row.y <= game.HEIGHT)
        if self._script.lapse and row.id not in self._awaited:
            self._excused[row.id] = self._slip(frame, "extra", None, row)
        if excused := self._excused.get(row.id):
            # The recorder may miss a short life whole.
            hidden |= frame - excused.frame < self._script.lapse
            if not hidden:
                self._result.slips.append(self._excused.pop(row.id))
        elif not hidden and row.id not in self._awaited:
            self._note(frame, "extra", None, row)
        if due or hidden:
            self._awaited.add(row.id)
            return None
        self._given_up.add(row.id)
        return self._removal(frame, row)

    def _removal(self, frame: int, row: Row) -> Correction:
        """An engine that can only kill a unit does so in the emptiest corner, where its death harms nothing."""
        if "removal" in self._session.sets:
            return Correction(row.id, remove=True)
        points = [(one.x, one.y) for one in self._result.boards[frame].values()]
        x, y = max(CORNERS, key=lambda corner: min((math.dist(corner, p) for p in points), default=0))
        return Correction(row.id, x, y, hp=0)

    def _is_lost(self, entity: int, frame: int) -> bool:
        """Whether it has no partner yet, and may be alive unseen."""
        possible = self._earliest[entity] <= self._ticks[frame] <= self._latest[entity]
        return (
            possible and entity not in self._partners.of_entity and entity not in self._result.boards[frame]
        )
