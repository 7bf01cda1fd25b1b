import ast
import subprocess
import sys

import pytest

from parity.cli.main import cli
from parity.model import limits
from parity.model.files import PACKAGE
from parity.model.results import CAUSES
from parity.model.table import COLUMNS
from parity.runs.options import Options
from parity.scoring import columns

LAYERS = ["model", "recordings", "fixtures", "engines", "scoring", "runs", "reports", "api", "cli"]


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


def test_only_the_worker_imports_royalesim_and_it_needs_nothing_else():
    assert {name.split(".")[0] for name in imports("engines/worker")} - sys.stdlib_module_names == {
        "royalesim"
    }
    assert list(imports("")).count("royalesim") == 1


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


def test_the_manual_names_all_that_the_code_declares():
    manual = "".join(path.read_text(encoding="utf-8") for path in (PACKAGE.parent / "docs").glob("*.md"))
    declared = [
        f"`{name}`" for name in (*CAUSES, *COLUMNS, *columns.COUNT_NAMES, *Options.__struct_encode_fields__)
    ]
    declared += [f"| {column.title} | {column.meaning} |" for column in columns.COLUMNS]
    declared += [f"| {limit.what} | {limit.most:,} |" for limit in limits.ALL]
    declared += [f"parity {name}" for name in cli.commands]
    assert [text for text in declared if text not in manual] == []
