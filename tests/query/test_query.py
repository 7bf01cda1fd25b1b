"""SQL over a saved run."""

import csv
import io
import json
import shlex
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from parity import api
from parity.model.script import Play, Script
from parity.query.tables import TABLES
from tests.conftest import ROOT
from tests.small import write_tables

NAMES = ("=1+1", "007", "it's [b]")
PLAYS = [(0, "InfernoDragon", 3500, 13500), (1, "Skeletons", 3500, 18500), (0, "Knight", 14500, 9500)]


@pytest.fixture(scope="module")
def result(engine, cache, tmp_path_factory):
    """Three short battles under awkward names, on an engine that walks too slowly."""
    root = tmp_path_factory.mktemp("query") / "a [1] b=c"
    for k, name in enumerate(NAMES):
        plays = [Play(tick=10 + k, side=side, card=card, x=x, y=y) for side, card, x, y in PLAYS]
        script = Script(source_format="test", plays=plays)
        truth = engine.play(script, {}, np.arange(120 + k)).table
        write_tables(root / "recordings" / name, SimpleNamespace(truth=truth, script=script))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARITY_CACHE", str(cache))
        return api.diagnose(
            project=api.Project(root), jobs=1, settings={"time.SPEED_TO_SUBTILES_PER_TICK": 15}
        )


@pytest.fixture
def ask(result, parity):
    return lambda *words, **options: parity("query", "--run", result.folder, *words, **options)


@pytest.mark.parametrize("name", TABLES)
def test_each_table_has_the_columns_that_are_listed_and_every_battle(result, name):
    frame, listed = api.query(f"FROM {name}", result), api.query()
    assert list(frame.columns) == listed[listed["table"] == name]["column"].tolist()
    assert set(frame["battle"]) == set(NAMES)


def test_the_tables_add_up_to_the_runs_own_figures(result):
    for battle in result.run.battles:
        where = "battle = '{}'".format(battle.name.replace("'", "''"))
        (size,) = api.query(f"SELECT sum(size) AS size FROM rows WHERE {where}", result)["size"]
        pairs = api.query("SELECT count(*), count_if(distance = 0) FROM pairs", result, battle=battle.name)
        counts = battle.counts["life"].all
        assert size == battle.local_error.size > 0
        assert pairs.to_numpy().tolist() == [[counts["unit_ticks"], counts["exact"]]]


def test_what_an_inferno_dragon_does_when_its_target_dies_is_one_query(ask):
    sql = "SELECT battle, tick, recorded_next, engine_next FROM events "
    sql += "WHERE card = 'InfernoDragon' AND event = 'target died' AND recorded"
    rows = json.loads(ask(sql, "--json").stdout)
    assert {row["battle"] for row in rows} == set(NAMES)
    assert {row["recorded_next"] for row in rows} <= {"attacked", "walked", "stood"}


def test_names_stay_text_in_csv(ask):
    printed = ask("SELECT battle, -until AS t FROM battles ORDER BY 1", "--csv").stdout
    rows = list(csv.reader(io.StringIO(printed), quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [["battle", "t"], ["007", -120], ["'=1+1", -119], ["it's [b]", -121]]


def test_a_table_is_cut_short_and_says_so_but_json_is_whole(ask):
    assert "first 100 rows" in ask("SELECT tick FROM rows").stdout
    assert "No rows" in ask("SELECT tick FROM rows WHERE tick < 0").stdout
    assert json.loads(ask("SELECT 1.5 AS a, 2 AS a", "--json").stdout) == [{"a": 1.5, "a_1": 2}]
    assert len(json.loads(ask("SELECT tick FROM rows", "--json").stdout)) > 3 * 120 * 6


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT walkd FROM rows", "walked"),
        ("FROM row", "the tables are rows, events"),
        ("SELEC 1", "syntax error"),
        ("INSTALL spatial", "one SELECT statement"),
        ("COPY (SELECT 1) TO 'out.csv'", "one SELECT statement"),
        ("SELECT 1; SELECT 2", "one SELECT statement"),
        ("", "one SELECT statement"),
        ("FROM read_text('parity.toml')", "disabled"),
    ],
)
def test_a_query_that_cannot_be_answered_is_one_line(ask, sql, said):
    (line,) = ask(sql, status=2).stderr.splitlines()
    assert said in line


def test_no_extension_is_fetched(result):
    sql = "SELECT value FROM duckdb_settings() WHERE name ~ 'auto.*_known_extensions|enable_external_access'"
    assert api.query(sql, result)["value"].tolist() == ["false"] * 3


def test_battles_without_corrected_rows_are_named(result, tmp_path):
    copy = api.load(shutil.copytree(result.folder, tmp_path / "run"))
    copy.path(copy.battle("007"), "rows.parquet").unlink()
    with pytest.warns(UserWarning, match="1 battle, such as 007"):
        assert len(api.query("SELECT DISTINCT battle FROM rows", copy)) == 2


@pytest.mark.parametrize(
    ("release", "why"), [("b4df26f", "not diagnosed"), ("6816a82", "an earlier release")]
)
def test_an_earlier_releases_run_gives_what_it_has(release, why):
    old = api.load(ROOT / "tests" / "frozen" / release / "run")
    sql = "SELECT (SELECT count(*) FROM pairs), (SELECT count(*) FROM plays), count(*) FROM battles"
    battles = old.run.battles
    counts = [sum(b.counts["life"].all["unit_ticks"] for b in battles), sum(len(b.plays) for b in battles)]
    assert api.query(sql, old).to_numpy().tolist() == [[*counts, len(battles)]]
    with pytest.raises(api.ParityError, match=f"no `rows`: .*{why}"):
        api.query("FROM rows", old)
    if old.run.diagnosed:
        assert len(api.query("FROM mistakes", old)) == sum(len(b.mistakes) for b in battles)


def test_each_faults_query_lists_the_occurrences_that_it_counts(result):
    faults = [fault for fault in result.run.faults if fault.query]
    for fault in faults:
        rows, (wrong, of) = api.query(fault.query, result), fault.otherwise or (0, 0)
        assert (rows["wrong"].sum(), len(rows)) == (fault.wrong + wrong, fault.of + of)
    assert faults[0].always and not faults[0].when


def test_explain_prints_the_command_that_lists_its_faults_occurrences(result, parity):
    printed = parity("explain", "007", "--run", result.folder, "--mistake", 1).stdout
    (command,) = (line for line in printed.splitlines() if "parity query" in line)
    fault = result.run.faults[result.battle("007").mistakes[0].fault - 1]
    assert len(json.loads(parity(*shlex.split(command)[1:], "--json").stdout)) == fault.of
