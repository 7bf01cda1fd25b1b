"""Names each mistake of a corrected replay: its cause, its culprit and the evidence.

Both boards agreed on the frame before a mistake, so a few rules on that one step suffice.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from parity.diagnosis.blows import Blow, Blows
from parity.diagnosis.grouping import BIRTHS, HITS, SlipGroup, attackers, group_slips, is_repeat, is_wear
from parity.diagnosis.slips import Corrected, RecordedRow, Slip
from parity.engines.protocol import Row
from parity.model import game
from parity.model.findings import UNKNOWN, Mistake
from parity.model.results import PlayRow
from parity.model.script import Script
from parity.model.table import NO_TARGET, Table
from parity.model.wording import count_of

PLAY_TICKS = 20  # after a play, in which its units appear
THROW = 250  # a tick; nothing walks so far
LONGEST_INTERVAL = 100  # ticks between two hits of one fight
FIRST_HIT = 30  # ticks within which nearly every unit lands its first hit
USUAL_RADIUS = 500
TOUCH_SLACK = 250
SAME_SIZE = 0.03
SAME_WAY = 0.995  # the cosine between two steps that differ in length alone
BLOW_NAMES = {"attack": "hits", "special": "a special attack", "landing": "a landing blow", "spell": "hits"}


class Verdict(NamedTuple):
    cause: str
    culprit: str
    summary: str  # follows the culprit's name
    evidence: str
    suspects: Sequence[str] = ()
    quantity: str | None = None
    ratio: float | None = None


def find_mistakes(
    corrected: Corrected, script: Script, truth: Table, plays: Sequence[PlayRow]
) -> list[Mistake]:
    judge = _Judge(corrected, script, truth, plays)
    mistakes = sorted(map(judge.mistake, group_slips(corrected, truth)), key=lambda mistake: mistake.tick)
    if any(play.tick < truth.ticks[0] for play in plays):
        mistakes = _begun_late(mistakes, int(truth.ticks[0]))
    return mistakes if corrected.engine_end is None else _ended_early(mistakes, corrected, truth)


def _begun_late(mistakes: list[Mistake], first_tick: int) -> list[Mistake]:
    """Where frames begin in mid-battle, all that differs on the first comes of mistakes that no frame shows."""
    drift = [mistake for mistake in mistakes if mistake.tick == first_tick]
    if not drift:
        return mistakes
    unseen = replace(
        drift[0],
        card=UNKNOWN,
        cause=UNKNOWN,
        summary="goes wrong before the frames begin",
        quantity=None,
        ratio=None,
        suspects=[],
        consequences=sum(1 + mistake.consequences for mistake in drift) - 1,
        uncorrected=next(filter(None, (mistake.uncorrected for mistake in drift)), None),
    )
    return [unseen, *mistakes[len(drift) :]]


def _ended_early(mistakes: list[Mistake], corrected: Corrected, truth: Table) -> list[Mistake]:
    """An early end is one mistake, which lasts as long as the recording plays on."""
    frame = int(truth.ticks.searchsorted(corrected.engine_end or 0, "right"))
    tick, last = int(truth.ticks[frame]), int(truth.ticks[-1])
    before = [mistake for mistake in mistakes if mistake.tick < tick]
    if before == mistakes and corrected.boards[frame] == corrected.boards[-1]:
        return mistakes
    end = Mistake(
        tick=tick,
        end=last,
        card=UNKNOWN,
        on=game.KING,
        cause="battle-end",
        evidence=f"The engine ends the battle on tick {corrected.engine_end}; the recording plays on to {last}",
        side=0,
        track=None,
        summary="ends the battle early",
        uncorrected="the engine plays no further",
    )
    return [*before, end]


class _Judge:
    def __init__(self, corrected: Corrected, script: Script, truth: Table, plays: Sequence[PlayRow]) -> None:
        self._corrected, self._truth, self._plays = corrected, truth, plays
        self._ticks: list[int] = truth.ticks.tolist()
        self._blows = Blows(truth, script.plays, script.arms)
        self._mistimed: dict[int, int] = {}  # for each dealer, the tick of its last mistimed hit
        self._radii = [
            max(fighter.radius, corrected.radii.get(entity, 0)) or USUAL_RADIUS
            for entity, fighter in enumerate(self._blows.fighters)
        ]

    def mistake(self, group: SlipGroup) -> Mistake:
        slip = group.slips[0]
        unit = self._truth.entities[slip.entity] if slip.entity is not None else slip.engine
        place = slip.recorded or slip.engine
        assert unit and place
        label = self._truth.entities[slip.entity].label if slip.entity is not None else unit.unit or unit.card
        verdict = self._verdict(group, unit.card, unit.side)
        return Mistake(
            tick=self._ticks[slip.frame],
            end=self._ticks[group.slips[-1].frame],
            card=verdict.culprit,
            on=unit.card,
            cause=verdict.cause,
            evidence=f"Side {unit.side}'s {label} {verdict.evidence}",
            side=unit.side,
            track=slip.entity,
            x=place.x,
            y=place.y,
            summary=verdict.summary,
            quantity=verdict.quantity,
            ratio=verdict.ratio and round(verdict.ratio, 4),
            suspects=sorted(set(verdict.suspects) - {verdict.culprit}),
            consequences=len(group.consequences),
            uncorrected=self._uncorrected(group),
        )

    def _uncorrected(self, group: SlipGroup) -> str | None:
        for slip in (*group.slips, *group.consequences):
            if slip.kind in ("missing", "killed") and slip.entity is not None:
                last = int(self._truth.frame[self._truth.bounds[slip.entity + 1] - 1])
                if slip.entity in self._corrected.lacking.get(last, ()):
                    ticks = f"from tick {self._ticks[slip.frame]} to {self._ticks[last]}"
                    return f"the engine lacks the recorded {self._name(slip.entity)} {ticks}"
        if any(is_repeat(group.slips[0], slip) for slip in group.consequences):
            return "the engine did not take the correction of its hp"
        return None

    def _verdict(self, group: SlipGroup, card: str, side: int) -> Verdict:
        slip = group.slips[0]
        if slip.kind in BIRTHS:
            return self._birth(group, card, side)
        if slip.kind in HITS:
            return self._hit(group, card)
        assert slip.recorded and slip.engine
        before = self._corrected.boards[slip.frame - 1].get(slip.recorded.entity, slip.recorded)
        if slip.kind == "position":
            return self._wrong_body(slip, before, self._step(slip, before, slip.recorded, slip.engine, card))
        if slip.kind == "target":
            return self._wrong_body(slip, before, self._target(slip, slip.recorded, slip.engine, card))
        nodes = f"{slip.engine.path_n} nodes left on its route, for the recording's {slip.recorded.path_n}"
        return Verdict("walking", card, "plans another route", f"has {nodes}")

    def _card(self, entity: int) -> str:
        return self._truth.entities[entity].card

    def _name(self, entity: int) -> str:
        return (
            self._truth.entities[entity].label
            if entity >= 0
            else "nothing"
            if entity == NO_TARGET
            else "another unit"
        )

    # Births.

    def _birth(self, group: SlipGroup, card: str, side: int) -> Verdict:
        slip, tick = group.slips[0], self._ticks[group.slips[0].frame]
        play = next(
            (p for p in self._plays if (p.side, p.card) == (side, card) and abs(tick - p.tick) <= PLAY_TICKS),
            None,
        )
        if play and play.refused:
            return Verdict("refused-play", card, "is refused by the engine", f"is refused: {play.refused}")
        verdict = self._wrong_birth(group, card)
        if play and play.uncertain:
            return Verdict(
                "uncertain-play",
                card,
                "is not pinned by the recording",
                f"{verdict.evidence}; {play.uncertain}",
            )
        is_set_up = card in game.TOWER_CARDS and slip.frame == 0
        return verdict._replace(cause="set-up") if is_set_up else verdict

    def _wrong_birth(self, group: SlipGroup, card: str) -> Verdict:
        slip = group.slips[0]
        if slip.kind == "missing":
            lacking = [
                frame for frame, entities in self._corrected.lacking.items() if slip.entity in entities
            ]
            paired = slip.entity in self._corrected.boards[min(lacking[-1] + 1, len(self._ticks) - 1)]
            if paired and lacking[-1] + 1 < len(self._ticks):
                late = count_of(self._ticks[lacking[-1] + 1] - self._ticks[slip.frame], "tick")
                return Verdict("spawn", card, "puts units down late", f"comes about {late} late")
            return Verdict(
                "spawn", card, "does not put down units that the recording has", "never comes in the engine"
            )
        if slip.kind == "extra" or not (slip.recorded and slip.engine):
            summary = "puts units down early, or that the recording lacks"
            return Verdict("spawn", card, summary, "is there in the engine, and not in the recording")
        recorded, engine = slip.recorded, slip.engine
        apart = round(math.dist((recorded.x, recorded.y), (engine.x, engine.y)))
        if engine.hp not in (None, recorded.hp) and recorded.hp >= 0 and apart < game.NEAR:
            return Verdict(
                "spawn",
                card,
                "starts with other hp",
                f"starts with {engine.hp} hp, for the recording's {recorded.hp}",
                quantity="hp",
                ratio=(engine.hp or 0) / max(recorded.hp, 1),
            )
        if apart:
            return Verdict(
                "spawn", card, "puts units down on other points", f"starts {apart:,} from its recorded point"
            )
        return Verdict(
            "spawn", card, "starts with another target or route", "starts with another target or route"
        )

    # Hits and deaths.

    def _hit(self, group: SlipGroup, card: str) -> Verdict:
        slip = group.slips[0]
        assert slip.entity is not None
        before = self._corrected.boards[slip.frame - 1].get(slip.entity)
        recorded, engine = (_lost(before, row) for row in (slip.recorded, slip.engine))
        losses = f"{_fate(engine)} in the engine, and {_fate(recorded)} in the recording"
        if is_wear(slip, self._truth):
            return Verdict("damage", card, "decays at another rate", losses, quantity="lifetime")
        if min(recorded or 0, engine or 0) < 0:
            return Verdict("status", UNKNOWN, "heals by another amount or at another time", losses)
        blow = self._blows.culprit(slip.entity, slip.frame, recorded, engine, slip.shots) if before else None
        if blow is None:
            died = slip.kind != "hp" and 0 in (recorded, engine) and not group.lag
            cause = "death" if died else "attack-timing" if group.lag else "damage"
            suspects = [self._card(e) for e in attackers(slip, self._corrected.boards, self._ticks)]
            evidence = f"{losses}; nothing tells who dealt it"
            return Verdict(cause, UNKNOWN, "takes hp that nothing explains", evidence, suspects)
        if blow.dealer == slip.entity:
            cause = "damage" if blow.manner == "decay" else "death"
            return Verdict(cause, card, "wears out or ends at another time", f"{losses}: {blow.manner}")
        return self._blow(group, blow, losses, (engine or 0) / recorded if recorded and engine else None)

    def _blow(self, group: SlipGroup, blow: Blow, losses: str, ratio: float | None) -> Verdict:
        what = BLOW_NAMES.get(blow.manner, f"its {blow.manner}")
        evidence = f"{losses}, to {blow.card}'s {blow.manner}"
        if blow.fault == "size" and not group.lag:
            summary = f"deals another amount with {what.replace('hits', 'a hit')}"
            return Verdict("damage", blow.card, summary, evidence, quantity="damage", ratio=ratio)
        quantity = "hit_interval" if self._drifts(group, blow) else None
        if group.lag:
            when = "late" if group.slips[0].surplus > 0 else "early"
            evidence += f", which lands {when}"
            return Verdict("attack-timing", blow.card, f"lands {what} {when}", evidence, quantity=quantity)
        if blow.fault == "missing":
            summary = f"does not land {what} where the recording does"
        else:
            summary = f"lands {what} on units that the recording spares"
        # A death that one side lacks cannot be undone by a later hit, so it may still be a matter of time.
        timed = quantity or (
            blow.manner == "attack" and (blow.fault == "missing" or group.slips[0].kind != "hp")
        )
        cause = "attack-timing" if timed else "damage"
        return Verdict(cause, blow.card, summary, evidence, quantity=quantity)

    def _drifts(self, group: SlipGroup, blow: Blow) -> bool:
        """Whether a hit is mistimed although its dealer has hit before in this fight, so that its pace is wrong."""
        frame, boards = group.slips[0].frame, self._corrected.boards
        if blow.dealer is None or blow.manner not in ("attack", "splash"):
            return False
        earlier, self._mistimed[blow.dealer] = self._mistimed.get(blow.dealer), self._ticks[frame]
        if earlier is not None and self._ticks[frame] - earlier <= LONGEST_INTERVAL:
            return True
        start = frame - 1
        while start and (row := boards[start].get(blow.dealer)) and row.state == game.ATTACKING:
            start -= 1
        return self._ticks[frame] - self._ticks[start] > FIRST_HIT

    # Steps and targets.

    def _touching(self, slip: Slip, before: RecordedRow) -> list[int]:
        reach = self._radii[before.entity] + TOUCH_SLACK
        return [
            other.entity
            for other in self._corrected.boards[slip.frame - 1].values()
            if other is not before
            and math.dist((other.x, other.y), (before.x, before.y)) <= reach + self._radii[other.entity]
        ]

    def _striker(self, slip: Slip, before: RecordedRow) -> str | None:
        """Who hit the unit on this frame or the one before."""
        boards, entity = self._corrected.boards, before.entity
        for frame in range(slip.frame, max(slip.frame - 3, 0), -1):
            lost = _lost(boards[frame - 1].get(entity), boards[frame].get(entity))
            for blow in self._blows.dealers(entity, frame, lost) if lost else ():
                if blow.dealer != entity:
                    return blow.card
        return None

    def _step(
        self, slip: Slip, before: RecordedRow, recorded: RecordedRow, engine: Row, card: str
    ) -> Verdict:
        ticks = self._ticks[slip.frame] - self._ticks[slip.frame - 1]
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
            aims = [self._card(aim) for aim in (recorded.target, slip.engine_target) if aim >= 0]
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
            return Verdict(
                "spawn", card, "deploys for another time", f"is deploying on one side only; it {evidence}"
            )
        along = (
            min(lengths) > 0
            and (steps[0][0] * steps[1][0] + steps[0][1] * steps[1][1]) > SAME_WAY * lengths[0] * lengths[1]
        )
        if touching and not (along and abs(lengths[0] - lengths[1]) > 2):
            others = [self._card(other) for other in touching]
            summary = "pushes or is pushed otherwise"
            return Verdict("contact", card, summary, f"{evidence}, against {self._name(touching[0])}", others)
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
                self._corrected.radii.get(entity),
                entity >= 0 and self._blows.fighters[entity].radius,
            )
            if engine and listed and abs(engine - listed) > SAME_SIZE * listed:
                evidence = f"{verdict.evidence}; {self._name(entity)}'s radius is {engine}, not {listed}"
                summary = "has a body of another size"
                return Verdict(
                    "contact", self._card(entity), summary, evidence, (), "radius", engine / listed
                )
        return verdict

    def _target(self, slip: Slip, recorded: RecordedRow, engine: Row, card: str) -> Verdict:
        aims = (recorded.target, slip.engine_target)
        evidence = f"targets {self._name(aims[1])} in the engine, and {self._name(aims[0])} in the recording"
        if engine.stun:
            striker = self._striker(slip, recorded)
            return Verdict(
                "status", striker or UNKNOWN, "stuns or slows otherwise", f"is stunned, and {evidence}"
            )
        aimed = [self._card(aim) for aim in aims if aim >= 0]
        # A princess tower meets every card, so one that it alone treats otherwise is the likelier culprit.
        if card == game.PRINCESS and aimed:
            return Verdict(
                "targeting", aimed[0], "is picked as a target at another time", evidence, [card, *aimed]
            )
        return Verdict("targeting", card, "picks another target, or at another time", evidence, aimed)


def _lost(before: RecordedRow | None, now: RecordedRow | Row | None) -> int | None:
    """The hp and shield lost since the frame before; None for a death."""
    if now is None:
        return None
    pairs = ((before.hp, now.hp), (before.shield, now.shield)) if before else ()
    return sum(
        earlier - later for earlier, later in pairs if earlier >= 0 and later is not None and later >= 0
    )


def _fate(lost: int | None) -> str:
    return (
        "dies"
        if lost is None
        else f"gains {-lost} hp"
        if lost < 0
        else f"loses {lost} hp"
        if lost
        else "loses nothing"
    )
