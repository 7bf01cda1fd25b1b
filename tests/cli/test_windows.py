"""What Windows does in its own way."""

from pathlib import Path

import pytest

from parity import api
from parity.execution.options import assignment, load_options, parse_settings
from parity.reports.commands import powershell_line, set_options


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\runs\a.b", r"C:\runs\a.b"),
        ("--whole-only", "--whole-only"),
        ("cmd:python my.py", "'cmd:python my.py'"),
        ('a.B={"c":[1,2]}', """'a.B={"c":[1,2]}'"""),
        ("$it's;`x`", "'$it''s;`x`'"),
        ("it\u2019s", "'it\u2019\u2019s'"),
        ("-a.b", "'-a.b'"),
        ("", "''"),
    ],
)
def test_a_word_is_quoted_for_powershell(word, typed):
    assert powershell_line(["parity", word]) == f"parity {typed}"


@pytest.mark.parametrize(
    ("value", "typed"), [("word", "word"), ("true", '"true"'), ("15", '"15"'), ("a b", '"a b"'), (15, "15")]
)
def test_a_string_loses_its_quotes_only_where_it_means_the_same(value, typed):
    _, word = set_options([assignment("a.B", value)])
    assert (word, parse_settings([word])) == (f"a.B={typed}", {"a.B": value})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_parity_toml_is_read_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "parity.toml").write_bytes('recordings = "José"\r\njobs = 3\r\n'.encode(encoding))
    options = load_options(tmp_path)
    assert (list(options.recordings), options.jobs) == (["José"], 3)


def test_a_cache_entry_that_cannot_be_replaced_does_not_end_the_run(real, here, monkeypatch):
    replace, refused = Path.replace, []

    def in_use(path, target):
        if target.parent.name == "cache":
            refused.append(target)
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", in_use)
    assert api.diagnose(cache=False, settings={"formation.LAYOUT": "engine_grid"}).run.faults
    assert refused
