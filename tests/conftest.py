"""What tests share: one engine, its card table, the real battle, and a project to work in."""

import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from parity import api
from parity.cli.main import cli
from parity.engines.client import Engine
from parity.engines.royalesim.releases import install
from parity.engines.royalesim.samples import fetch
from parity.fixtures.builder import build
from parity.model.errors import ParityError
from parity.recordings import sources
from parity.synthetic.recorder import Recipe, record
from tests import lasting_workers

ROOT = Path(__file__).resolve().parent.parent
DOWNLOADS = ROOT / ".parity" / "tests"


def unavailable(reason):
    """Skips a test that needs what this machine lacks, except in CI, which must have it all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def lasting_worker():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("parity.engines.connection.Channel", lasting_workers.channel)
        patch.setattr("parity.execution.jobs.harness.Pool", lasting_workers.pool)
        yield


@pytest.fixture(scope="session")
def sample():
    """The path of the real battle."""
    try:
        return fetch(DOWNLOADS)
    except ParityError as error:
        unavailable(f"the real battle cannot be downloaded: {error}")


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """One cache for most tests, so that the card table is read once."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def engine(cache):
    with Engine("royalesim", cache) as started:
        yield started


@pytest.fixture(scope="session")
def cards(engine):
    return engine.card_table({})


@pytest.fixture(scope="session")
def recorded(engine, cards, tmp_path_factory):
    """A folder of six short engine-made battles, as plain tables."""
    folder = tmp_path_factory.mktemp("recorded")
    for number in range(6):
        for name, data in record(engine, cards, Recipe(seed=5, number=number, ticks=700, miss=0.18))[
            1
        ].items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(data)
    return folder


@pytest.fixture
def here(tmp_path, cache, monkeypatch):
    """An empty project, as the current folder. It plays in one process unless a test says otherwise."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PARITY_CACHE", str(cache))
    (tmp_path / "parity.toml").write_text("jobs = 1\n")
    return tmp_path


@pytest.fixture
def real(here, sample):
    """A project whose recordings/ holds the real battle, named `sample`."""
    (here / "recordings").mkdir()
    return Path(shutil.copy(sample, here / "recordings"))


@pytest.fixture
def parity(here):
    """Runs a command, and checks its exit status. A traceback fails the test."""

    def invoke(*words, status=0):
        result = CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def only(here):
    """Runs one recording, and gives its battle."""

    def run(path, **options):
        (battle,) = api.run(path, **options).run.battles
        return battle

    return run


@pytest.fixture(scope="session")
def real_fixture(sample, cards):
    return build(sources.read(sources.find([sample])[0])[0], cards)


@pytest.fixture(scope="session")
def releases(cache):
    """Installs an older royalesim into the shared cache, and gives its SPEC."""

    def spec(version):
        try:
            install(version, cache)
        except ParityError as error:
            unavailable(str(error))
        return f"royalesim=={version}"

    return spec


@pytest.fixture
def adapter(here):
    """The SPEC of a class in tests/adapters.py."""
    shutil.copy(ROOT / "tests" / "adapters.py", here)
    return lambda name: f"adapters:{name}"
