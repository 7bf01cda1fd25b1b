"""Starts the worker in any interpreter: `python launch.py royalesim [FOLDER]`, or `... adapter module:attr`.

The worker is loaded by path. Putting our own site-packages on `sys.path` would shadow the build under test.
"""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != here]
    spec = importlib.util.spec_from_file_location("parity_worker", here / "__init__.py")
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("parity_worker.serve").main(*sys.argv[1:])
