"""Words deaths, or births, that are off by a steady amount as one fault, with each reading that the frames allow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from parity.model.findings import End, Fault, Steady
from parity.model.results import Battle
from parity.model.wording import count_of

PARTIAL = 'which `"partial_tracks": true` allows for'
# By the end, and by whether the engine's lives are the longer: what its units do, and how a recorder gives the same.
READINGS: dict[tuple[End, bool], tuple[str, str | None]] = {
    ("death", True): ("die {} late", f"drops each unit's last rows, {PARTIAL}"),
    ("death", False): ("die {} early", "goes on listing the dead, whose rows should have 0 hp"),
    ("birth", True): ("appear {} early", f"drops each unit's first rows, {PARTIAL}"),
    ("birth", False): ("appear {} late", None),
}


def steady_faults(battles: Sequence[Battle]) -> Iterator[tuple[Fault, dict[str, int]]]:
    """Each with, by battle, the tick before which it is all that differs.

    Once one battle proves an amount, those with fewer deaths or births may share it.
    """
    alike: dict[tuple[End, int], list[tuple[Battle, Steady]]] = defaultdict(list)
    for battle in battles:
        for steady in battle.steady:
            alike[steady.end, steady.longer].append((battle, steady))
    for shown in alike.values():
        if any(steady.proved for _, steady in shown):
            yield _fault(shown), {battle.name: steady.until for battle, steady in shown}


def _fault(shown: Sequence[tuple[Battle, Steady]]) -> Fault:
    battle, steady = max(shown, key=lambda one: one[1].times)
    deed, recorder = READINGS[steady.end, steady.longer > 0]
    summary = deed.format(count_of(abs(steady.longer), steady.unit))
    readings = f"The engine's units {summary}"
    if recorder:
        readings = f"Either the engine's units {summary}, or the recorder {recorder}"
    times = sum(own.times for _, own in shown)
    extent = f"{count_of(times, 'time')} in {count_of(len(shown), 'battle')}"
    return Fault(
        cards=sorted({card for _, own in shown for card in own.cards}),
        cause="death" if steady.end == "death" else "spawn",
        battles=sorted(one.name for one, _ in shown),
        evidence=f"{readings} ({extent}; first: {battle.name}, tick {steady.first})",
        summary=summary,
        first=(battle.name, steady.first),
        horizon_ticks=sum((one.until or 0) - own.first for one, own in shown),
        origin=battle.origin,
    )
