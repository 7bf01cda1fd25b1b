"""A small file that inflates to a huge list is refused before the list is built."""

import tracemalloc

import msgspec
import pyarrow as pa
import pytest

from parity.model import limits
from parity.model.errors import RecordingError
from parity.recordings import readers
from parity.storage.reader import Candidate

FIXTURE = b'{"format":"replay-fixture-1","deploy_tick_convention":"first_effect_frame",%s}'
TRACE = b'{"header":{"format":"royalegym-trace","version":1,"seed":0,"cards":[],"entity_fields":[]},%s}'
MANY = limits.VALUES.most + 1


def listed(key, item, count=MANY):
    return b'"%s":[%s]' % (key, (item + b",") * (count - 1) + item)


def packed_trace(**lists):
    trace = msgspec.json.decode(TRACE % b'"steps":[],"frames":[]')
    raw = {key: b"\xdd" + count.to_bytes(4) + b"\x90" * count for key, count in lists.items()}
    return msgspec.msgpack.encode(trace | {key: msgspec.Raw(data) for key, data in raw.items()})


CASES = {
    "ticks": (lambda: FIXTURE % b'"truth":{"entities":[],%s}' % listed(b"ticks", b"1000"), limits.VALUES),
    "fewer ticks": (
        lambda: FIXTURE % b'"truth":{"entities":[],%s}' % listed(b"ticks", b"1", 200_000),
        limits.FRAMES,
    ),
    "unresolved": (lambda: FIXTURE % listed(b"unresolved", b"{}", MANY // 2), limits.VALUES),
    "steps": (lambda: TRACE % b'"frames":[],%s' % listed(b"steps", b"[0,1,[],[]]", MANY // 6), limits.VALUES),
    "frames": (lambda: TRACE % b'"steps":[],%s' % listed(b"frames", b"[]", MANY // 2), limits.FRAMES),
    "packed steps": (lambda: packed_trace(steps=MANY), limits.VALUES),
    "packed frames": (lambda: packed_trace(frames=MANY // 4), limits.FRAMES),
}


def refusal(path):
    """Why it is refused, and the most bytes that reading it took."""
    tracemalloc.start()
    try:
        with pytest.raises(RecordingError) as caught:
            readers.read(Candidate(path))
        return str(caught.value), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("case", CASES)
def test_a_huge_list_is_refused_by_its_limit(tmp_path, case):
    make, limit = CASES[case]
    (tmp_path / "big.zst").write_bytes(pa.compress(make(), "zstd", asbytes=True))
    reason, peak = refusal(tmp_path / "big.zst")
    assert limit.what in reason
    assert peak < limits.FILE_BYTES.most + 16 * limits.MIB  # the buffer that a file is read into


def test_a_huge_list_in_battle_json_is_refused_by_its_limit(tmp_path):
    (tmp_path / "plays.csv").write_text("tick,side,card,x,y\n")
    data = b"{%s}" % listed(b"towers_down", b"[3500,6500]", 10**6)
    (tmp_path / "battle.json.zst").write_bytes(pa.compress(data, "zstd", asbytes=True))
    reason, peak = refusal(tmp_path)
    assert (limits.BATTLE_BYTES.what in reason, peak < 8 * limits.MIB) == (True, True)
