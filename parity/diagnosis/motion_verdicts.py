"""Judges a mistake in a unit's step, target or route."""

import math

from parity.diagnosis.slips import RecordedRow, Slip
from parity.diagnosis.verdicts import Case, Verdict, hp_lost
from parity.engines.protocol import Row
from parity.model import game
from parity.model.findings import UNKNOWN

THROW = 250  # a tick; nothing walks so far
USUAL_RADIUS = 500
TOUCH_SLACK = 250
SAME_SIZE = 0.03
SAME_WAY = 0.995  # the cosine between two steps that differ in length alone


class MotionJudge:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._radii = [
            max(fighter.radius, case.corrected.radii.get(entity, 0)) or USUAL_RADIUS
            for entity, fighter in enumerate(case.blows.fighters)
        ]

    def verdict(self, slip: Slip, card: str) -> Verdict:
        assert slip.recorded and slip.engine
        before = self._case.corrected.boards[slip.frame - 1].get(slip.recorded.entity, slip.recorded)
        if slip.kind == "position":
            return self._wrong_body(slip, before, self._step(slip, before, slip.recorded, slip.engine, card))
        if slip.kind == "target":
            return self._wrong_body(slip, before, self._target(slip, slip.recorded, slip.engine, card))
        nodes = f"{slip.engine.path_n} nodes left on its route, for the recording's {slip.recorded.path_n}"
        return Verdict("walking", card, "plans another route", f"has {nodes}")

    def _touching(self, slip: Slip, before: RecordedRow) -> list[int]:
        reach = self._radii[before.entity] + TOUCH_SLACK
        return [
            other.entity
            for other in self._case.corrected.boards[slip.frame - 1].values()
            if other is not before
            and math.dist((other.x, other.y), (before.x, before.y)) <= reach + self._radii[other.entity]
        ]

    def _striker(self, slip: Slip, before: RecordedRow) -> str | None:
        """Who hit the unit on this frame or the one before."""
        boards, entity = self._case.corrected.boards, before.entity
        for frame in range(slip.frame, max(slip.frame - 3, 0), -1):
            lost = hp_lost(boards[frame - 1].get(entity), boards[frame].get(entity))
            for blow in self._case.blows.dealers(entity, frame, lost) if lost else ():
                if blow.dealer != entity:
                    return blow.card
        return None

    def _step(
        self, slip: Slip, before: RecordedRow, recorded: RecordedRow, engine: Row, card: str
    ) -> Verdict:
        ticks = self._case.ticks[slip.frame] - self._case.ticks[slip.frame - 1]
        steps = [(row.x - before.x, row.y - before.y) for row in (recorded, engine)]
        lengths = [math.hypot(*step) for step in steps]
        evidence = f"moves {lengths[1]:.0f} in the engine and {lengths[0]:.0f} in the recording"
        evidence += f", and ends {math.dist(*steps):.0f} away"
        striker, touching = self._striker(slip, before), self._touching(slip, before)
        if engine.knockback or (striker and max(lengths) > THROW * ticks * 0.7):
            return Verdict(
                "knockback", striker or card, "throws units another way", f"is thrown: it {evidence}"
            )
        if (
            engine.stun
            or (striker and engine.buffs)
            or (striker and not min(lengths) and recorded.state == engine.state)
        ):
            return Verdict(
                "status",
                striker or UNKNOWN,
                "stuns or slows otherwise",
                f"{evidence}, after a stun or a slow",
            )
        if (recorded.state == game.ATTACKING) != (engine.state == game.ATTACKING):
            aims = [self._case.card(aim) for aim in (recorded.target, slip.engine_target) if aim >= 0]
            where = "engine" if engine.state == game.ATTACKING else "recording"
            return Verdict(
                "targeting",
                card,
                "stops to attack at another point",
                f"attacks in the {where} alone; it {evidence}",
                aims,
            )
        if (recorded.state in (game.DEPLOYING, game.WAITING)) != (
            engine.state == game.DEPLOYING
        ) and not touching:
            evidence = f"is deploying on one side only; it {evidence}"
            return Verdict("spawn", card, "deploys for another time", evidence, quantity="deploy")
        along = (
            min(lengths) > 0
            and (steps[0][0] * steps[1][0] + steps[0][1] * steps[1][1]) > SAME_WAY * lengths[0] * lengths[1]
        )
        if touching and not (along and abs(lengths[0] - lengths[1]) > 2):
            others = [self._case.card(other) for other in touching]
            summary = "pushes or is pushed otherwise"
            return Verdict(
                "contact", card, summary, f"{evidence}, against {self._case.name(touching[0])}", others
            )
        if engine.buffs:
            return Verdict("status", card, "moves otherwise under a rage or a slow", evidence)
        if along:
            pace = lengths[1] / lengths[0]
            return Verdict("walking", card, "walks at another pace", evidence, quantity="step", ratio=pace)
        return Verdict("walking", card, "walks another way", evidence)

    def _wrong_body(self, slip: Slip, before: RecordedRow, verdict: Verdict) -> Verdict:
        """A push or a stop is the fault of a body there whose size is not the card table's."""
        assert slip.recorded
        there = (before.entity, slip.recorded.target, slip.engine_target, *self._touching(slip, before))
        for entity in there if verdict.cause in ("contact", "targeting", "walking") else ():
            engine, listed = (
                self._case.corrected.radii.get(entity),
                entity >= 0 and self._case.blows.fighters[entity].radius,
            )
            if engine and listed and abs(engine - listed) > SAME_SIZE * listed:
                evidence = f"{verdict.evidence}; {self._case.name(entity)}'s radius is {engine}, not {listed}"
                summary = "has a body of another size"
                return Verdict(
                    "contact", self._case.card(entity), summary, evidence, (), "radius", engine / listed
                )
        return verdict

    def _target(self, slip: Slip, recorded: RecordedRow, engine: Row, card: str) -> Verdict:
        aims = (recorded.target, slip.engine_target)
        evidence = f"targets {self._case.name(aims[1])} in the engine, and {self._case.name(aims[0])} in the recording"
        if engine.stun:
            striker = self._striker(slip, recorded)
            return Verdict(
                "status", striker or UNKNOWN, "stuns or slows otherwise", f"is stunned, and {evidence}"
            )
        aimed = [self._case.card(aim) for aim in aims if aim >= 0]
        # A princess tower meets every card, so one that it alone treats otherwise is the likelier culprit.
        if card == game.PRINCESS and aimed:
            return Verdict(
                "targeting", aimed[0], "is picked as a target at another time", evidence, [card, *aimed]
            )
        return Verdict("targeting", card, "picks another target, or at another time", evidence, aimed)
