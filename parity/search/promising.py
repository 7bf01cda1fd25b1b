"""Ranks candidates by plain replays alone, for where no mistake has a mender.

A recording that begins late may show three mistakes at once on its first frame. The right value for one of them leaves
that frame wrong, so it is no mender, and yet more of the battle is right under it.
"""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from parity.comparison import ranking
from parity.comparison.ranking import NO_GAIN, Gain
from parity.model.errors import EngineError
from parity.search.battles import Battles, waves
from parity.search.candidates import CandidateValue, Change
from parity.search.effects import acting_anywhere
from parity.search.replays import Replays
from parity.search.survey import BattleSurvey, plain_survey

MOST = 24  # that are given, since each then costs corrected replays


def promising(
    battles: Battles,
    chosen: Change,
    surveys: Mapping[str, BattleSurvey],
    candidates: Sequence[CandidateValue],
) -> dict[Change, list[str]]:
    """The best first, each with the battles that it acts in. None loses horizon in the battles that have a mistake."""
    gains: dict[Change, dict[str, Gain]] = defaultdict(dict)
    changes: list[Change] = [(candidate,) for candidate in candidates if candidate not in chosen]
    for wave in waves([name for name in surveys if surveys[name].mistakes]):
        question = partial(_plain_gains, changes=changes)
        for name, found in battles.ask(chosen, dict.fromkeys(wave, question), "Replaying the rest").items():
            for change, gain in found:
                gains[change][name] = gain
        changes = [change for change in changes if ranking.total(gains[change].values()) >= NO_GAIN]
    totals = {change: ranking.total(own.values()) for change, own in gains.items() if own}
    kept = [change for change, gain in totals.items() if gain.withheld == 0 and gain.horizon >= 0]
    return {
        change: list(gains[change]) for change in sorted(kept, key=lambda c: totals[c], reverse=True)[:MOST]
    }


def _plain_gains(replays: Replays, changes: Sequence[Change]) -> list[tuple[Change, Gain]]:
    """Of those that act alone."""
    before, gains = plain_survey(replays).standing, list[tuple[Change, Gain]]()
    for change in (change for change in acting_anywhere(replays, changes) if len(change) == 1):
        gain = Gain(withheld=-1)  # where the engine refuses it, or fails
        with contextlib.suppress(EngineError):
            gain = ranking.gain(before, plain_survey(replays, change).standing)
        gains.append((change, gain))
    return gains
