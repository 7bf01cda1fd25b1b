import errno
from pathlib import Path

import pytest

from parity.model.errors import ParityError
from parity.storage import parquet
from parity.storage.files import read_sealed, safe_name, write_atomic, write_sealed
from tests.small import table, unit


@pytest.mark.parametrize(
    "name", ["../../etc/passwd", "/abs", "C:\\x", "..", "", "con", "a/b", "Ünï", "x" * 999]
)
def test_a_name_is_one_harmless_path_component(name):
    safe = safe_name(name)
    assert safe.replace("-", "").isalnum() and safe.isascii() and 0 < len(safe) < 80 and safe != "con"


def test_names_that_differ_only_in_case_get_their_own_folders():
    assert safe_name("Final").lower() != safe_name("final").lower()


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "file"
    write_atomic(path, b"old")

    def half(self, data):
        self.write_text("ha")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(ParityError, match="No space left"):
        write_atomic(path, b"halfway")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]


def test_a_sealed_file_with_one_digit_changed_is_not_trusted(tmp_path):
    path = tmp_path / "entry"
    write_sealed(path, {"exact": 1934})
    assert read_sealed(path, dict) == {"exact": 1934}
    path.write_text(path.read_text().replace("1934", "1935"))
    assert read_sealed(path, dict) is None


def test_a_truth_comes_back_from_parquet_with_its_gaps_and_empty_frames():
    truth = table(
        [unit(alive=range(3, 9), hp=lambda t: None if t == 5 else 7, born=2), unit("Ünï", alive={4})]
    )
    again, pin = parquet.decode_truth(parquet.encode_truth(truth, {"card_table": "abc"}))
    assert (again.digest(), pin) == (truth.digest(), {"card_table": "abc"})


def test_an_unknown_format_version_is_refused_by_name():
    with pytest.raises(ParityError, match="parity-fixture-9"):
        parquet.decode_truth(parquet.encode_truth(table([unit()]), {"format": "parity-fixture-9"}))
