"""A battle is not played again where that is sure to give the same result, and always is otherwise."""

import json
import shutil

import msgspec
import numpy as np
import pytest

from parity import api
from parity.engines.client import Engine, play_request
from parity.engines.royalesim.worker import frames
from parity.engines.royalesim.worker.adapter import RoyaleSim
from parity.execution.options import parse_settings
from parity.model.errors import EngineError
from parity.storage import own_code
from tests.known import FAULTS

LATE = {"match.OVERTIME_S": 77}  # no short battle gets that far
FAULT = {"time.SPEED_TO_SUBTILES_PER_TICK": 19}


@pytest.fixture
def project(here, recorded, cache, monkeypatch):
    """Two battles, of which the cache holds no result."""
    for battle in sorted(recorded.iterdir())[:2]:
        shutil.copytree(battle, here / "recordings" / battle.name)
    files = own_code._files()

    def edit(name):
        monkeypatch.setattr(own_code, "_files", lambda: files | {"execution/test": str(here), name: "edited"})
        own_code.code_digest.cache_clear()

    api.build()
    shutil.copytree(cache / "cache", here / "own" / "cache")
    for entry in (here / "own" / "cache").iterdir():
        if b'"batch"' in entry.read_bytes()[:80]:
            entry.unlink()
    monkeypatch.setenv("PARITY_CACHE", "own")
    yield edit
    own_code.code_digest.cache_clear()
