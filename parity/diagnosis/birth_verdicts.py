"""Judges a mistake in which a new unit is missing, extra, or starts otherwise."""

import math
from collections.abc import Sequence

from parity.diagnosis.play_rules import NUDGED
from parity.diagnosis.slip_groups import SlipGroup
from parity.diagnosis.slips import Slip
from parity.diagnosis.verdicts import Case, Verdict
from parity.model import game
from parity.model.findings import UNKNOWN
from parity.model.results import Effect, PlayRow
from parity.model.wording import count_of
from parity.scoring.first_sight import joined_late

PLAY_TICKS = 20  # after a play, in which its units appear
UNSEEN = "goes wrong before the frames begin"


class BirthJudge:
    def __init__(self, case: Case, plays: Sequence[PlayRow]) -> None:
        self._case, self._plays = case, plays
        self._joined_late = joined_late(case.truth, plays)

    def verdict(self, group: SlipGroup, card: str, side: int) -> Verdict:
        slip, tick = group.slips[0], self._case.ticks[group.slips[0].frame]
        play = next(
            (p for p in self._plays if (p.side, p.card) == (side, card) and abs(tick - p.tick) <= PLAY_TICKS),
            None,
        )
        if play and play.refused:
            return Verdict("refused-play", card, "is refused by the engine", f"is refused: {play.refused}")
        verdict = self._wrong_birth(group, card)
        if slip.kind == "birth" and slip.entity is not None and self._joined_late[slip.entity]:
            return Verdict(UNKNOWN, UNKNOWN, UNSEEN, "already differs when the recording first shows it")
        if play and play.excuses(self._effect(slip, verdict)):
            return Verdict(
                "uncertain-play",
                card,
                "is not pinned by the recording",
                f"{verdict.evidence}; {play.uncertain}",
            )
        is_set_up = card in game.TOWER_CARDS and slip.frame == 0
        return verdict._replace(cause="set-up") if is_set_up else verdict

    def _effect(self, slip: Slip, verdict: Verdict) -> Effect:
        if slip.recorded and slip.engine:
            apart = math.dist((slip.recorded.x, slip.recorded.y), (slip.engine.x, slip.engine.y))
            return "amount" if verdict.quantity else "birth-point" if apart > NUDGED else "conduct"
        return "count" if slip.entity in self._case.corrected.added else "birth-tick"

    def _wrong_birth(self, group: SlipGroup, card: str) -> Verdict:
        slip = group.slips[0]
        if slip.kind == "missing":
            lacking = [
                frame for frame, entities in self._case.corrected.lacking.items() if slip.entity in entities
            ]
            paired = (
                slip.entity in self._case.corrected.boards[min(lacking[-1] + 1, len(self._case.ticks) - 1)]
            )
            added = slip.entity in self._case.corrected.added
            if paired and lacking[-1] + 1 < len(self._case.ticks) and not added:
                late = count_of(self._case.ticks[lacking[-1] + 1] - self._case.ticks[slip.frame], "tick")
                return Verdict("spawn", card, "puts units down late", f"comes about {late} late")
            evidence = "does not come within five seconds" if added else "never comes"
            return Verdict(
                "spawn", card, "does not put down units that the recording has", f"{evidence} in the engine"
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
