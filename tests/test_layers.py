import ast
import re
import subprocess
import sys
from collections import Counter

import pytest

from parity.cli.main import cli
from parity.storage.own_code import PACKAGE

LAYERS = [
    "model", "storage", "engines", "recordings", "hits", "fixtures", "scoring", "diagnosis", "situations",
    "execution", "synthetic", "comparison", "search", "query", "scenes",
    "bundles", "reports", "api", "cli",
]  # fmt: skip
SOURCES = [path for path in PACKAGE.rglob("*.*") if "__pycache__" not in path.parts]


def imports(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def layers_used(folder):
    return {name.split(".")[1] for name in imports(folder) if name.startswith("parity.")}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_up_the_list_of_layers(layer):
    assert layers_used(layer) <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_scoring_knows_no_engine_and_no_reader():
    assert layers_used("scoring") == {"model", "scoring"}


def test_every_package_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize(
    ("folder", "needs"), [("engines/worker", set()), ("engines/royalesim/worker", {"royalesim"})]
)
def test_what_runs_in_an_engines_interpreter_needs_only_that_engine(folder, needs):
    assert {name.split(".")[0] for name in imports(folder)} - sys.stdlib_module_names == needs


def test_royalesim_is_imported_once():
    assert list(imports("")).count("royalesim") == 1


def test_outside_its_package_only_its_interface_names_royalesim():
    naming = [
        path.relative_to(PACKAGE).as_posix()
        for path in SOURCES
        if not path.is_relative_to(PACKAGE / "engines" / "royalesim")
        and b"royalesim" in path.name.lower().encode() + path.read_bytes().lower()
    ]
    assert sorted(naming) == ["engines/__init__.py", "engines/builtin.py"]


def test_a_public_class_name_stands_for_one_thing():
    code = "".join(path.read_text(encoding="utf-8") for path in SOURCES if path.suffix == ".py")
    uses = Counter(re.findall(r"^class ([A-Z]\w*)", code, re.MULTILINE))
    assert [name for name, count in uses.items() if count > 1] == []


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "parity", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"numpy", "pandas", "scipy", "pyarrow", "matplotlib"}


@pytest.mark.parametrize("name", [*cli.commands, "engines check"])
def test_each_command_has_help_with_an_example_and_json(parity, name):
    text = parity(*name.split(), "--help").output
    assert f"Example:\n    parity {name}" in text
    assert "--json" in text


def test_help_lists_the_commands_by_job(parity):
    text = parity("--help").output
    assert re.search(r"^Measure:\n  run .*\n  diagnose ", text, re.MULTILINE)
    assert set(re.findall(r"^  ([a-z]+)  ", text, re.MULTILINE)) == set(cli.commands)
