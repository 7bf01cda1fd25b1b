"""Sorts a corpus's fixtures into battles, without opening each one against each other, and ranks the copies."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from parity.fixtures.builder import Fixture
from parity.fixtures.sameness import same_battle, sample
from parity.fixtures.store import Pin
from parity.model.table import Ints
from parity.recordings import readers
from parity.recordings.overlap import tick_of
from parity.storage.cache import Cache

ALIKE = 0.5  # of the rows that two samples could share, for their fixtures to be compared in full
PARTS = 11  # of the samples, compared one after another to keep memory small


def battles(pins: Sequence[Pin], fixture: Callable[[int], Fixture], cache: Cache) -> list[list[int]]:
    """The places of the pins, in one list for each battle. `fixture` opens the one at a place."""
    if len(pins) < 2:
        return [[k] for k in range(len(pins))]
    key = Cache.key("battles of", [pin.checksum for pin in pins])
    return cache.remember(key, list[list[int]], lambda: _sorted(pins, functools.lru_cache(8)(fixture), cache))


def keep_sample(pin: Pin, fixture: Fixture, cache: Cache) -> bytes:
    """Where a fixture is built, this spares `battles` opening it."""
    packed = sample(fixture.truth).astype("<i8").tobytes()
    cache.put(Cache.key("sample", pin.checksum), packed)
    return packed


def _sorted(pins: Sequence[Pin], fixture: Callable[[int], Fixture], cache: Cache) -> list[list[int]]:
    samples = []
    for k, pin in enumerate(pins):
        kept = cache.get(Cache.key("sample", pin.checksum), bytes) or keep_sample(pin, fixture(k), cache)
        samples.append(np.frombuffer(kept, "<i8"))
    shared, stated = _rows_shared(samples), [_stated_plays(pin) for pin in pins]

    def plays_differ(j: int, k: int) -> bool:
        """Scenes share many rows, and their plays tell them apart without either being opened."""
        if not stated[j] or pins[j].script.source_format != pins[k].script.source_format:
            return False
        last = min(pins[j].last_tick, pins[k].last_tick)
        one, other = ([play for play in stated[place] if play[0] <= last] for place in (j, k))
        return one != other

    def same(j: int, k: int) -> bool:
        if pins[j].recording_digest == pins[k].recording_digest:
            return True
        if not shared[j, k] or plays_differ(j, k):
            return False
        alike = shared[j, k] >= ALIKE * _could_share(samples[j], samples[k])
        return bool(alike) and same_battle(fixture(j), fixture(k))

    # Each is held against a battle's fullest recording, since a short one may be the opening of two scenes.
    found: dict[int, list[int]] = {}
    for k in sorted(range(len(pins)), key=lambda k: (-pins[k].unit_ticks, pins[k].checksum)):
        found.setdefault(next((j for j in found if same(j, k)), k), []).append(k)
    return list(found.values())


def _rows_shared(samples: Sequence[Ints]) -> Ints:
    """How many each sample has in common with each other one."""
    from scipy.sparse import csr_array  # slow to import, and a corpus that is unchanged never needs it

    shared = np.zeros((len(samples), len(samples)), np.int32)
    for remainder in range(PARTS):
        parts = [one[one % PARTS == remainder] for one in samples]
        distinct, column = np.unique(np.concatenate(parts), return_inverse=True)
        row = np.repeat(np.arange(len(samples)), [len(one) for one in parts])
        holds = csr_array((np.ones(len(row), np.int32), (row, column)), shape=(len(samples), len(distinct)))
        shared += (holds @ holds.T).toarray()
    return shared


def _stated_plays(pin: Pin) -> list[tuple[int, int, str, str]]:
    """None of a recording whose plays are worked out."""
    plays = pin.script.as_given().plays if readers.gives(pin.script).plays == "stated" else []
    return sorted((play.tick, play.side, play.card, play.form) for play in plays)


def merit(pin: Pin, until: int | None) -> tuple[float, ...]:
    """Ranks the recordings of one battle, the highest best. `until` is the last tick that can be played.

    First comes how many values of units it lets be scored, so that hp and targets outweigh a few more rows of
    positions alone. Then those of towers, the fewest guesses, and the fullest format.
    """
    played = 0 if until is None else (until - pin.first_tick + 1) / (pin.last_tick - pin.first_tick + 1)
    guesses = sum(bool(play.uncertain or play.assumed or play.open) for play in pin.script.plays)
    return *(played * count for count in pin.scored_values), -guesses, -readers.gives(pin.script).rank


def _could_share(a: Ints, b: Ints) -> int:
    counts = [np.bincount(tick_of(one)) for one in (a, b)]
    ticks = min(map(len, counts))
    return int(np.minimum(counts[0][:ticks], counts[1][:ticks]).sum())
