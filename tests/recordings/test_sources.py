"""No recording in a folder is passed over, and every other file is named."""

import bz2
import codecs
import gzip
import lzma

import pyarrow as pa
import pytest

from parity.model.errors import RecordingError
from parity.recordings import sources
from tests.recordings.boards import walk
from tests.small import write_lines, write_oracle

COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
ENCODERS = {
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "cp1252": lambda text: text.encode("cp1252"),
    "utf-8-sig": lambda text: text.encode("utf-8-sig"),
}


@pytest.fixture
def capture(tmp_path):
    return write_oracle(tmp_path / "a.jsonl", walk())


def read(path):
    (source,) = sources.find([path])
    (recording,) = sources.read(source)
    return source.name, recording.table.digest(), recording.script


@pytest.mark.parametrize("ending", [*(f"jsonl.{ending}" for ending in COMPRESSORS), "txt", "txt.xz"])
def test_a_capture_is_found_and_read_under_any_ending(capture, ending):
    clean = read(capture)
    compress = COMPRESSORS.get(ending.rpartition(".")[2], bytes)
    capture.with_name(f"a.{ending}").write_bytes(compress(capture.read_bytes()))
    capture.unlink()
    assert read(capture.parent) == clean


@pytest.mark.parametrize("encoding", ENCODERS)
def test_a_capture_and_its_log_are_read_in_any_encoding(capture, encoding):
    text = capture.read_text().replace("16.402", "16.402 café").replace("\n", "\r\n")
    capture.write_bytes(text.encode())
    clean = read(capture)
    capture.write_bytes(ENCODERS[encoding](text))
    tap = '{"side": 0, "card": "Flèches", "tick": 3}\r\n'
    capture.with_name("placements-a.txt").write_bytes(ENCODERS[encoding](tap))
    assert read(capture.parent) == clean
    assert sources.read(sources.find([capture])[0])[0].evidence.logs[0].taps[0].card == "Flèches"


@pytest.mark.parametrize("ending", COMPRESSORS)
def test_a_compressed_capture_that_is_cut_off_is_a_prefix_and_a_damaged_one_is_refused(capture, ending):
    lines, compress = capture.read_bytes().splitlines(keepends=True), COMPRESSORS[ending]
    first, second = compress(b"".join(lines[:41])), compress(b"".join(lines[41:]))
    capture.write_bytes(first + second[: len(second) // 2])
    stop = read(capture)[2].stop
    assert 30 < stop.tick < 60 and "cut off inside its" in stop.reason
    capture.write_bytes(first[:12] + bytes(40) + first[52:])
    with pytest.raises(RecordingError, match="is damaged"):
        read(capture)


def test_recordings_beside_and_below_a_battles_tables_are_found(tmp_path):
    (tmp_path / "scene" / "more").mkdir(parents=True)
    for name in ("plays.csv", "frames.csv", "battle.json", "camera.json"):
        (tmp_path / "scene" / name).write_text("{}")
    write_oracle(tmp_path / "scene" / "beside.jsonl", walk())
    write_oracle(tmp_path / "scene" / "more" / "below.jsonl", walk())
    found, unread = sources.survey([tmp_path / "scene"])
    assert [source.name for source in found] == ["scene", "beside", "below"]
    assert list(unread) == ["scene/camera.json"]


def test_every_other_file_is_named_with_why(capture):
    folder = capture.parent
    for name in ("battles.xlsx", "tracks.tsv", "notes.txt", "README.md", "a.LICENSE.txt", ".DS_Store"):
        (folder / name).write_text("written from replay-fixture-1")
    write_lines(folder / "placements-a.jsonl", [])
    (folder / "logs").mkdir()
    write_lines(folder / "logs" / "placements-b.jsonl", [])
    found, unread = sources.survey([folder])
    assert [source.name for source in found] == ["a"]
    assert {name.partition("/")[2]: why.split()[:4] for name, why in unread.items()} == {
        "battles.xlsx": ["it", "is", "a", "workbook;"],
        "logs/placements-b.jsonl": ["it", "is", "the", "placements"],
        "notes.txt": ["it", "is", "not", "a"],
        "tracks.tsv": ["only", "tables", "named", "plays"],
    }
