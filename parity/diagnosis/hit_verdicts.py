"""Judges a mistake in a unit's hp or its death, and charges it to whoever dealt the hit."""

from parity.diagnosis.blows import Blow
from parity.diagnosis.slip_groups import SlipGroup, attackers, is_wear, last_sighting
from parity.diagnosis.slips import Slip
from parity.diagnosis.verdicts import Case, Verdict, hp_lost
from parity.model import game
from parity.model.findings import UNKNOWN

LONGEST_INTERVAL = 100  # ticks between two hits of one fight
FIRST_HIT = 30  # ticks within which nearly every unit lands its first hit
BLOW_NAMES = {"attack": "hits", "special": "a special attack", "landing": "a landing blow", "spell": "hits"}


class HitJudge:
    """Mistakes are to be judged in their order, since one mistimed hit says how to read the dealer's next."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._mistimed: dict[int, int] = {}  # for each dealer, the tick of its last mistimed hit

    def verdict(self, group: SlipGroup, card: str) -> Verdict:
        slip = group.slips[0]
        assert slip.entity is not None
        boards = self._case.corrected.boards
        before = boards[last_sighting(boards, slip.entity, slip.frame)].get(slip.entity)
        recorded, engine = (hp_lost(before, row) for row in (slip.recorded, slip.engine))
        losses = f"{_fate(engine)} in the engine, and {_fate(recorded)} in the recording"
        if is_wear(slip, self._case.truth):
            return Verdict("damage", card, "decays at another rate", losses, quantity="lifetime")
        if min(recorded or 0, engine or 0) < 0:
            return Verdict("status", UNKNOWN, "heals by another amount or at another time", losses)
        blow = (
            self._case.blows.culprit(slip.entity, slip.frame, recorded, engine, slip.shots)
            if before
            else None
        )
        if blow is None:
            died = slip.kind != "hp" and 0 in (recorded, engine) and not group.lag
            cause = "death" if died else "attack-timing" if group.lag else "damage"
            suspects = [
                self._case.card(e) for e in attackers(slip, self._case.corrected.boards, self._case.ticks)
            ]
            evidence = f"{losses}; nothing tells who dealt it"
            return Verdict(cause, UNKNOWN, "takes hp that nothing explains", evidence, suspects)
        if blow.dealer == slip.entity:
            cause = "damage" if blow.manner == "decay" else "death"
            return Verdict(cause, card, "wears out or ends at another time", f"{losses}: {blow.manner}")
        if blow.fault == "size" and not group.lag:
            return self._wrong_size(slip, blow, losses, recorded, engine)
        return self._blow(group, blow, losses)

    def _wrong_size(
        self, slip: Slip, blow: Blow, losses: str, recorded: int | None, engine: int | None
    ) -> Verdict:
        """Of blows that land together, any may be the one of another size."""
        assert slip.entity is not None
        together = self._case.blows.dealers(slip.entity, slip.frame, recorded or 0, slip.shots)
        suspects = [other.card for other in together if other.dealer != slip.entity]
        ratio = engine / recorded if recorded and engine and len(set(suspects)) <= 1 else None
        summary = f"deals another amount with {_name(blow).replace('hits', 'a hit')}"
        evidence = f"{losses}, to {blow.card}'s {blow.manner}"
        return Verdict("damage", blow.card, summary, evidence, suspects, "damage", ratio)

    def _blow(self, group: SlipGroup, blow: Blow, losses: str) -> Verdict:
        what = _name(blow)
        evidence = f"{losses}, to {blow.card}'s {blow.manner}"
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
        frame, boards = group.slips[0].frame, self._case.corrected.boards
        if blow.dealer is None or blow.manner not in ("attack", "splash"):
            return False
        earlier, self._mistimed[blow.dealer] = self._mistimed.get(blow.dealer), self._case.ticks[frame]
        if earlier is not None and self._case.ticks[frame] - earlier <= LONGEST_INTERVAL:
            return True
        start = frame - 1
        while start and (row := boards[start].get(blow.dealer)) and row.state == game.ATTACKING:
            start -= 1
        return self._case.ticks[frame] - self._case.ticks[start] > FIRST_HIT


def _name(blow: Blow) -> str:
    return BLOW_NAMES.get(blow.manner, f"its {blow.manner}")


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
