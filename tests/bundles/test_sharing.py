"""What may be published or passed on: full runs without failures, and nothing of the machine."""

import json
import shlex
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from parity import api
from parity.bundles import export
from parity.fixtures import store
from parity.fixtures.builder import Fixture
from parity.model.script import Open, Play, Script
from parity.storage import bundle_file
from tests.frozen.test_frozen import FIRST, SET_SLOW, SLOW, resealed
from tests.small import edit_json

PRIVATE = "cannot read /home/Jo Hidden/Secret Games/buffs.csv"
ADAPTER = f"""
from parity.engines.royalesim.worker.adapter import RoyaleSim

class Fails(RoyaleSim):
    def play(self, request):
        raise OSError({PRIVATE!r})

class Secretive:
    def identity(self):
        return {{"name": "secretive", "version": "1", "build": "/home/Jo Hidden/engine.so"}}

    def census(self, request):
        return {{"loadable": ["Knight"]}}

    def play(self, request):
        knight = {{"id": 1, "side": 0, "card": "Knight", "x": 3500, "y": 8500}}
        return {{"frames": [{{"tick": t, "entities": [knight]}} for t in request["ticks"] if t >= 10]}}
"""


@pytest.fixture
def project(here):
    """Two recordings, and a run of both under a fault, in run/."""
    for folder in ("recordings", "run"):
        shutil.copytree(FIRST / folder, here / folder)
    (here / "odd.py").write_text(ADAPTER)
    return here


def assert_no_path(*texts):
    assert all("buffs.csv" in text and "Hidden" not in text and "Secret" not in text for text in texts)


def test_a_run_of_some_recordings_is_never_current(project, parity):
    parity("run", "recordings/tables")
    assert "leaves out 1 of the project's recordings" in parity("publish", status=2).stderr
    parity("publish", "--name", "one")
    assert "current" not in (project / "docs" / "reports" / "README.md").read_text(encoding="utf-8")


def test_the_command_that_reproduces_a_battle_makes_no_current_report_even_with_no_corpus(project, parity):
    (project / "parity.toml").write_text('jobs = 1\nrecordings = "elsewhere"\n')
    parity(*shlex.split(api.explain("seed32-001", "run").reproduce)[1:])
    assert "filtered" in parity("publish", status=2).stderr


def test_explain_under_another_setting_keeps_the_runs_own(project, parity):
    parity("run", "--battle", "tables", *SET_SLOW)
    story = api.explain("tables", settings={"match.KING_ACTIVATE_TIME_MS": 0})
    assert all(key in story.reproduce for key in (*SLOW, "match.KING_ACTIVATE_TIME_MS"))
    assert story.first_difference.cause == "walking"


def test_an_engines_paths_reach_no_report_page_transcript_or_bundle(project, parity):
    def spoil(run):
        run["census"]["rejected"]["Knight"] = PRIVATE
        for battle in run["battles"]:
            battle.update(status="prefix", reason=PRIVATE, limit="adapter", notes=[PRIVATE])
            battle["plays"][0]["refused"] = PRIVATE

    edit_json(project / "run" / "run.json", spoil)
    page, _ = api.view("tables", "run")
    packed, told = api.export("tables", "run")
    assert_no_path(
        *(path.read_text(encoding="utf-8") for path in (api.publish("run"), page, told)),
        packed.read_bytes().decode(errors="ignore"),
    )


def test_a_failure_is_not_published_or_made_a_baseline_but_can_be_exported_and_verified(project, parity):
    engine = ("--engine", "odd:Fails")
    parity("check", "--update", *engine, status=2)
    assert not (project / "parity-baseline.jsonl").exists()
    assert "failed" in parity("publish", "--name", "broken", status=2).stderr
    packed, _ = api.export("tables")
    assert_no_path(packed.read_bytes().decode(errors="ignore"))
    assert "fails on tick 0" in parity("verify", packed, *engine).stdout
    assert (
        "the engine fails" in parity("conform", FIRST / "stated-client.parity.zip", *engine, status=1).stdout
    )


def test_an_engine_that_gives_no_hp_is_not_identical_and_its_build_leaves_without_its_path(project, parity):
    (project / "knight").mkdir()
    (project / "knight" / "plays.csv").write_text("tick,side,card,x,y\n10,0,Knight,3500,8500\n")
    rows = "".join(f"{tick},1,0,Knight,3500,8500,1766\n" for tick in range(10, 25))
    (project / "knight" / "frames.csv").write_text("tick,id,side,card,x,y,hp\n" + rows)
    engine = ("--engine", "odd:Secretive")
    assert "does not give the recorded hp" in parity("conform", "knight", *engine, status=2).stdout
    parity("export", "knight", *engine, "-o", "knight.zip")
    assert b"Hidden" not in (project / "knight.zip").read_bytes()
    parity("verify", "knight.zip", *engine)


def test_a_bundle_is_vouched_for_by_the_engines_rows_where_another_release_counted(project, monkeypatch):
    def forged(change):
        """Exported by a release that makes the change to every finding."""
        genuine = export.result_of

        def finding_of(*given):
            packed, finding = genuine(*given)
            change(finding)
            return packed, finding

        with monkeypatch.context() as patch:
            patch.setattr(export, "result_of", finding_of)
            return api.export("tables", "run")[0]

    def recount(finding):
        finding.score.counts["tick"].no_towers["exact"] += 1

    def later(finding):
        recount(finding)
        finding.harness, finding.score.first_divergence.evidence = "9.0.0", "in other words"

    assert api.verify(forged(recount)).altered == bundle_file.RESULT
    assert "engine's rows" in api.verify(forged(lambda f: setattr(f.score, "engine_rows", "0" * 16))).detail
    path = forged(later)
    result = api.verify(path)
    assert result.verified and "not vouched for" in result.detail
    members = dict(bundle_file.unpack(path).members)
    reworded = resealed(members[bundle_file.TRANSCRIPT].decode().replace("other words", "my words")).encode()
    recounted = json.dumps(json.loads(members[bundle_file.RESULT]) | {"ending": "cut"}).encode()
    for member, data in ((bundle_file.TRANSCRIPT, reworded), (bundle_file.RESULT, recounted)):
        path.write_bytes(bundle_file.pack(members | {member: data}))
        assert api.verify(path).altered == member


def test_a_bundle_holds_a_play_as_the_run_settled_it(here, engine, cards):
    giant = Play(tick=20, side=1, card="Giant", x=3500, y=20500)
    script = Script(source_format="tables", plays=[giant])
    truth = engine.play(script, {}, np.arange(120)).table
    loose = replace(script, plays=[replace(giant, tick=22, open=Open(ticks=(21, 20)))])
    store.save(here / "loose", Fixture(loose, truth), cards, "loose", here / "gone", "", 0)
    path, _ = api.export("loose")
    assert bundle_file.unpack(path).recording().script.plays == [giant]
    assert "is identical" in api.verify(path).detail


def test_a_setting_that_names_a_path_is_not_exported(project):
    edit_json(
        project / "run" / "run.json", lambda run: run["signature"]["overrides"].update(data="/home/jo/data")
    )
    with pytest.raises(api.ParityError, match="data names a path"):
        api.export("tables", "run")


def test_control_characters_in_a_stored_name_do_not_reach_the_terminal(project, parity):
    edit_json(
        project / "run" / "run.json", lambda run: run["battles"][1].update(name="tables\x1b]0;x\x07\x9b")
    )
    said = (
        parity("explain", "tables", "--run", "run").output
        + parity("explain", "zz", "--run", "run", status=2).output
    )
    assert said.replace("\n", "").isprintable()
