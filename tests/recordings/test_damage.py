"""Damaged input gives a result or a clear error, never a traceback."""

import contextlib
import functools
import gzip
import json
import random
import re

import msgspec
import pytest

from parity import api
from parity.fixtures.builder import Fixture, build
from parity.fixtures.store import Packed
from parity.model.errors import RecordingError
from parity.recordings import sources
from parity.storage import bundle_file
from tests.engines.royalesim.test_trace_reader import trace
from tests.recordings.replays import replay_of, trace_of, write_folder
from tests.small import capture_frames, write_lines, write_oracle, write_tables, write_viewer

ODD = [
    b"-1",
    b"0",
    b"null",
    b"1e99",
    b"99999999999999999999",
    b"2147483647",
    b"-2147483648",
    b'"x"',
    b"[]",
    b"{}",
    b"1.5",
    b"true",
    b"",
]
TRIES = 50


@functools.lru_cache(maxsize=2)
def numbers_in(data):
    return list(re.finditer(rb"-?\d+", data))


def damaged(data, rng):
    at = rng.randrange(len(data))
    numbers = numbers_in(data)
    way = rng.randrange(8)
    if way == 0:
        return data[:at]
    if way == 1:
        return data[:at] + data[at + rng.randint(1, 300) :]
    if way < 4 or not numbers:
        return data[:at] + rng.randbytes(1) + data[at + 1 :]
    # Headers are short, and most of the ways to go wrong are in them.
    number = rng.choice(numbers[:200] if way < 6 else numbers)
    return data[: number.start()] + rng.choice(ODD) + data[number.end() :]


@pytest.fixture
def short(real_fixture):
    return Fixture(real_fixture.script.until(300), real_fixture.truth.until(300))


def prepared(kind, folder, short, cards, sample):
    """The source, and the file of it that is to be damaged."""
    path, frames = folder / "recording.json", capture_frames(short, cards)[100:]
    if kind.startswith("tables"):
        tables = write_tables(folder / "tables", short, seed=1, tower_level=[11, 11], towers_down=[], end=300)
        return tables, tables / kind.split()[1]
    if kind.startswith("crforge"):
        script, table = short.script.until(190), short.truth.until(190)
        folder = write_folder(folder / "b", replay_of(script, table, cards))
        lines = ({**line, "tick": tick} for tick, line in enumerate(trace_of(script, table)))
        write_lines(folder / "observations.jsonl", lines)
        return folder, folder / kind.split()[1]
    if kind == "fixture":
        path.write_bytes(sample.read_bytes())
    elif kind.endswith("trace"):
        path.write_bytes(
            json.dumps(trace(130)).encode() if kind == "trace" else msgspec.msgpack.encode(trace(130))
        )
    elif kind == "viewer":
        write_viewer(path, frames)
    else:
        write_oracle(path, frames)
    if kind == "gzip":
        path.write_bytes(gzip.compress(path.read_bytes()))
    if kind == "placements":
        taps = [
            {"side": 0, "card": card, "tick": 150, "requested": [14.5, 8.5]} for card in ("Prince", "Zap")
        ]
        return path, write_lines(folder / "placements-recording.jsonl", taps)
    return path, path


KINDS = [
    "fixture",
    "oracle",
    "viewer",
    "gzip",
    "placements",
    "trace",
    "msgpack trace",
    "crforge scenario.json",
    "crforge observations.jsonl",
    "tables frames.csv",
    "tables plays.csv",
    "tables battle.json",
]


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_recording_is_built_or_refused(tmp_path, short, cards, sample, kind):
    source, victim = prepared(kind, tmp_path, short, cards, sample)
    clean, rng, messages = victim.read_bytes(), random.Random(kind), []
    for _ in range(TRIES):
        victim.write_bytes(damaged(clean, rng))
        try:
            for recording in sources.read(sources.find([source])[0]):
                Packed.of(build(recording, cards), cards.hash, "").open()
        except RecordingError as error:
            messages.append(str(error))
    assert len(messages) > TRIES // 10
    assert all(message and "\n" not in message for message in messages)


def test_a_damaged_bundle_never_verifies_as_another(real, here):
    path, _ = api.export(real, until=300, out="bundle.zip")
    clean, rng = path.read_bytes(), random.Random(0)
    members = bundle_file.unpack(path).members
    for _ in range(TRIES):
        path.write_bytes(damaged(clean, rng))
        with contextlib.suppress(RecordingError):
            assert bundle_file.unpack(path).members == members
    refused = 0
    for name in (bundle_file.SCRIPT, bundle_file.TRUTH) * TRIES:  # now with the checksums mended
        try:
            bundle_file.Bundle({**members, name: damaged(members[name], rng)}).recording()
        except RecordingError:
            refused += 1
    assert refused > TRIES
