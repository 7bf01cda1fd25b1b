"""Plays a script, and on each frame that differs notes how, puts the engine's units right, and goes on."""

from bisect import bisect_left
from collections.abc import Sequence

from parity.diagnosis.replay.inner_state import InnerState
from parity.diagnosis.replay.newcomers import Newcomers
from parity.diagnosis.replay.partners import Partners, Rows, differ
from parity.diagnosis.replay.slips import Answer, Corrected, RecordedRow, Slip, SlipKind, boards_of
from parity.engines.played import target_of
from parity.engines.protocol import Correction, Frame, Row, Shot, UnitId
from parity.engines.session import Session
from parity.model.inner import Inner
from parity.model.script import Script
from parity.model.table import ABSENT, NO_TARGET, Table

SPARE_HP = 100_000  # lets a unit live through any one frame
LONGEST_LEAP = 64  # frames that are asked for at once
# Frames without a correction before the first leap. They double whenever a leap passes one, as going back is dear.
LEAST_PATIENCE, MOST_PATIENCE = 2, 32


def corrected_replay(
    session: Session,
    script: Script,
    truth: Table,
    first_frame: int = 0,
    frames: int | None = None,
    inner: Inner | None = None,
) -> Corrected:
    """The frames before `first_frame` are known to be exact, and are passed over. Only so many `frames` are played."""
    inner = inner or Inner()
    result = Corrected(
        boards_of(truth),
        first_frame=max(first_frame - 1, 0),
        frames=len(truth.ticks[:frames]),
        seen_shots=inner.shots,
        timers_set="timers" in session.sets,
    )
    _Replay(session, script, truth, inner, result).run()
    result.slips.sort(key=lambda slip: slip.frame)  # an extra unit may be known for one only later
    return result


class _Replay:
    def __init__(
        self, session: Session, script: Script, truth: Table, inner: Inner, result: Corrected
    ) -> None:
        self._session, self._script, self._entities, self._result = session, script, truth.entities, result
        self._ticks: list[int] = truth.ticks[: result.frames].tolist()
        self._latest: list[int] = truth.possible_ticks[1].tolist()
        self._births = sorted({*truth.frame[truth.bounds[:-1]].tolist(), result.frames})  # as frames
        self._partners = Partners(script, truth)
        self._newcomers = Newcomers(session, script, truth, self._partners, result, self._slip)
        self._inner = InnerState(result.boards, truth, inner.routes)
        self._revived: set[int] = set()  # entities whose units were kept alive while they are out of sight
        self._shots: Sequence[Shot] = ()  # the engine's, on the frame before
        result.last_partners = self._partners.latest

    def run(self) -> None:
        session, result = self._session, self._result
        frame, quiet, patience = result.first_frame, 0, LEAST_PATIENCE
        corrections: list[Correction] = []
        while frame < len(self._ticks) and result.engine_end is None:
            leap = min(quiet, LONGEST_LEAP) if session.can_save and quiet >= patience else 1
            # A leap ends on the next birth, since that is where most mistakes begin.
            end = min(frame + leap, self._births[bisect_left(self._births, frame)] + 1)
            played = session.advance(corrections, self._ticks[frame:end])
            for board in played:
                corrections = [] if self._took_as_exact(frame, board) else self._compare(frame, board)
                frame, quiet = frame + 1, 0 if corrections else quiet + 1
                if corrections or session.tick != played[-1].tick:
                    break
            if session.tick != board.tick:
                session.back_to(board.tick)
                patience = min(2 * patience, MOST_PATIENCE)
            if session.end is not None and session.end < board.tick < self._ticks[-1]:
                result.engine_end = session.end
        result.frames = frame

    def _slip(self, frame: int, kind: SlipKind, entity: int | None, row: Row | None) -> Slip:
        recorded = None if entity is None else self._result.boards[frame].get(entity)
        aim = None if row is None else target_of(row, self._partners.of_unit)
        return Slip(frame, kind, entity, recorded, row, ABSENT if aim is None else aim, self._shots)

    def _answer(self, frame: int, entity: int, row: Row) -> Answer:
        return Answer(
            frame, entity, row, None if row.target is None else self._partners.of_unit.get(row.target)
        )

    def _took_as_exact(self, frame: int, board: Frame) -> bool:
        """A short way for most frames, on which `_compare` would do nothing but keep the engine's rows."""
        recorded, partners, rows = self._result.boards[frame], self._partners, _by_id(board)
        if self._revived or self._newcomers.given_up or not partners.are_just(recorded, rows):
            return False
        answers = []
        for entity, unit in partners.of_entity.items():
            if partners.differences(recorded[entity], rows[unit], rows):
                return False
            answers.append(self._answer(frame, entity, rows[unit]))
        self._result.answers += answers
        self._shots = board.shots
        return True

    def _compare(self, frame: int, board: Frame) -> list[Correction]:
        """Notes the frame's slips, and gives what puts them right."""
        recorded, partners, result = self._result.boards[frame], self._partners, self._result
        as_played, noted = _by_id(board), len(result.slips)
        if self._script.lapse:
            partners.hand_over(self._ticks[frame], recorded, as_played)
        partners.trade_unseen(recorded, as_played)
        board, killed = self._with_recorded_deaths(frame, board)
        rows, known = _by_id(board), set(partners.of_entity)
        corrections = {removal.id: removal for removal in self._newcomers.pair(frame, rows)}
        partners.trade_unseen(recorded, rows)
        partners.untangle(recorded, rows)
        for entity, unit in partners.of_entity.items():
            if entity not in recorded:
                continue
            kinds = partners.differences(recorded[entity], rows[unit], rows)
            if kinds and kinds != ["path_n"]:
                corrections[unit] = self._correction(recorded[entity], rows[unit], kinds)
            if entity in killed:
                continue
            # What the engine did counts, and not what it did once it was told who dies.
            played = as_played.get(unit, rows[unit]) if entity in known else rows[unit]
            result.answers.append(self._answer(frame, entity, played))
            if entity not in known:
                kinds = ["birth"] if kinds else []
            elif played is not rows[unit]:
                kinds = partners.differences(recorded[entity], played, as_played)
            result.slips += [self._slip(frame, kind, entity, played) for kind in kinds]
        self._shots = board.shots
        slips = [slip for slip in result.slips[noted:] if slip.frame == frame]
        self._add_inner_state(corrections, frame, slips, rows)
        made = list(corrections.values())
        return made + self._newcomers.additions(frame, rows, made)

    def _correction(self, recorded: RecordedRow, row: Row, kinds: Sequence[SlipKind]) -> Correction:
        correction = Correction(row.id)
        if "position" in kinds:
            correction.x, correction.y = recorded.x, recorded.y
        if differ(recorded.hp, row.hp):
            correction.hp = recorded.hp
        if differ(recorded.shield, row.shield):
            correction.shield = recorded.shield
        target = self._partners.of_entity.get(recorded.target, NO_TARGET)
        if "target" in kinds and target != row.target:
            correction.target = target
        return correction

    def _add_inner_state(
        self, corrections: dict[UnitId, Correction], frame: int, slips: Sequence[Slip], rows: Rows
    ) -> None:
        units, sets, result = self._partners.of_entity, self._session.sets, self._result

        def correction(one: RecordedRow) -> Correction:
            return corrections.setdefault(units[one.entity], Correction(units[one.entity]))

        for one in self._inner.mistimed(slips) if result.timers_set else ():
            if one.entity in units:
                correction(one).attack_progress = one.attack_progress
                correction(one).attack_load = one.attack_load
                result.retimed.setdefault(one.entity, []).append(frame)
        astray = (slip.recorded for slip in slips if slip.kind in ("birth", "position", "path_n"))
        for one in filter(None, astray) if "nodes" in sets else ():
            row = rows[units[one.entity]]
            if (nodes := self._inner.route(frame, one, row)) is not None:
                correction(one).nodes = nodes
                result.rerouted.setdefault(one.entity, []).append(frame)
            if "steering" in sets and (steering := self._inner.steering(frame, one)):
                correction(one).contact, correction(one).heading = steering.contact, steering.heading
                # On another route it would lead to another node.
                if correction(one).nodes is not None or row.route == one.route:
                    correction(one).segment = steering.segment

    # Deaths.

    def _with_recorded_deaths(self, frame: int, board: Frame) -> tuple[Frame, list[int]]:
        """The board on which just those have died who die in the recording; and the entities noted as killed."""
        tick, recorded, partners = self._ticks[frame], self._result.boards[frame], self._partners
        rows, units = _by_id(board), partners.of_entity
        gone = (entity for entity, unit in units.items() if unit not in rows)
        killed = [entity for entity in gone if entity in recorded or self._comes_back(entity, tick, rows)]
        spared = [entity for entity, unit in units.items() if unit in rows and tick > self._latest[entity]]
        # One that the engine kills out of sight is kept alive, and noted when the recording next shows it.
        self._revived.update(killed)
        shown = sorted(self._revived & recorded.keys())
        self._revived.difference_update(shown)
        self._result.slips += [self._slip(frame, "killed", entity, None) for entity in shown]
        self._result.slips += [self._slip(frame, "spared", entity, rows[units[entity]]) for entity in spared]
        if killed or spared:
            board = self._again(frame, [units[e] for e in killed], [units[e] for e in spared])
            rows = _by_id(board)
        for entity, unit in list(units.items()):
            if unit not in rows or tick > self._latest[entity]:
                partners.part(entity)
                self._newcomers.given_up.add(unit)
        return board, shown

    def _comes_back(self, entity: int, tick: int, rows: Rows) -> bool:
        """Whether the recorder has merely lost it. A charmed unit is away too, as a new one of the other side."""
        own = self._entities[entity]
        new = (row for unit, row in rows.items() if unit not in self._partners.of_unit)
        charmed = any(row.card == own.card and row.side != own.side for row in new)
        return bool(self._script.lapse) and tick < self._partners.last_seen[entity] and not charmed

    def _again(self, frame: int, living: Sequence[UnitId], dying: Sequence[UnitId]) -> Frame:
        """Plays a frame again so that some live through it, and others die in it with all that a death brings."""
        before, tick = self._ticks[frame - 1], self._ticks[frame]
        corrections = [*self._session.back_to(before), *(Correction(unit, hp=SPARE_HP) for unit in living)]
        if dying and tick - 1 > before:
            self._session.advance(corrections, [tick - 1], keep=True)
            corrections = []
        corrections += [Correction(unit, hp=0) for unit in dying]
        return self._session.advance(corrections, [tick], keep=True)[0]


def _by_id(board: Frame) -> Rows:
    return {row.id: row for row in board.entities}
