import pytest

from parity.model.privacy import without_paths


@pytest.mark.parametrize(
    ("said", "shared"),
    [
        ("cannot read /home/jo/cards.csv: no such file", "cannot read cards.csv: no such file"),
        ("cannot read /Users/Jo Doe/My Games/cards.csv on tick 4", "cannot read cards.csv on tick 4"),
        (r"cannot read C:\Users\Jo Doe\Games (x86)\cards.csv", "cannot read cards.csv"),
        (r"KeyError: ('buff', 'C:\\Users\\Jo Doe\\b.csv') in 3/4", "KeyError: ('buff', 'b.csv') in 3/4"),
        ("no '/srv/Jo O'Doe, jr/v1.2 final/b.csv' here", "no 'b.csv' here"),
        (r"\\nas\Jo Doe\b.csv is locked", "b.csv is locked"),
        ("copy ~/Jo Doe/a.csv to ../Jo Doe/b.csv", "copy a.csv to b.csv"),
        ("at file:///D:/Jo%20Doe/lib.rs:12:5", "at lib.rs:12:5"),
        ("python:/opt/Jo Doe/bin/python: not found", "python:<path>: not found"),
        ("no data in /home/jo.doe", "no data in <path>"),
        ("no data in '/mnt/Jo Doe' at all", "no data in '<path>' at all"),
        ("[warn]/home/jodoe/a.txt", "[warn]a.txt"),
        (r"no \Users\Jo Doe\x.csv", "no x.csv"),
        ("no data/Jo Doe/private/cards.csv here", "no cards.csv here"),
        ("in /home/jo/acme.corp secret plans", "in <path>"),
        (r"failed\n/home/jo/a.csv", r"failed\na.csv"),
    ],
)
def test_no_part_of_a_paths_folders_is_left(said, shared):
    assert without_paths(said) == shared
    assert without_paths(shared) == shared


@pytest.mark.parametrize(
    "said",
    [
        "hp 3/4 and/or n/a",
        "1 / 2",
        "<b>x </b>",
        "see https://example.org/home/a/b",
        "season/final.b2",
        "2027/season/final.b2",
        "recordings/season/final.json",
        "x/y/hp differ",
        "(1, 2)/3",
        "50%/tick",
    ],
)
def test_what_is_no_path_stays(said):
    assert without_paths(said) == said
