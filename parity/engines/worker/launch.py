"""Starts the worker in any interpreter.

    python launch.py adapter module:attr
    python launch.py builtin FOLDER module:attr [SITE]

The built-in adapter is the package in FOLDER, and its engine is imported from SITE if that is given. That package
and the worker are loaded by path, since our own site-packages on `sys.path` would shadow the build under test.
"""

import importlib
import importlib.util
import sys
from pathlib import Path


def add_package(name: str, folder: Path) -> None:
    spec = importlib.util.spec_from_file_location(name, folder / "__init__.py")
    assert spec is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    add_package("parity_worker", here)
    if sys.argv[1] == "builtin":
        add_package("parity_builtin", Path(sys.argv.pop(2)))
    importlib.import_module("parity_worker.serve").main(*sys.argv[1:])
