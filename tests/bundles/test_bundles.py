import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from msgspec.structs import replace

from parity import api
from parity.model.table import Table
from parity.storage import bundle_file, parquet
from tests.execution.test_faults import files
from tests.known import FAULTS, assert_known_answers
from tests.small import edit_json

FAULT = ("--set", "match.KING_ACTIVATE_TIME_MS=0")


@pytest.fixture
def exported(real, parity, here):
    parity("export", real, *FAULT, "-o", "bug.zip")
    return here / "bug.zip"


def test_the_real_battle_conforms(real, parity):
    assert "IDENTICAL: sample, 1,178 frames" in parity("conform", real).stdout


@pytest.mark.parametrize("fault", FAULTS[::7], ids=lambda fault: fault.set)
def test_conform_stops_at_a_faults_first_difference(real, parity, fault):
    said = parity("conform", real, "--set", fault.set, status=1).stdout
    assert f"first differs on tick {fault.difference}," in said and "recorded " in said and "engine " in said


def test_conform_compares_the_ending_and_does_not_call_a_prefix_identical(
    recorded, real, parity, here, adapter
):
    folder = shutil.copytree(recorded / "seed5-001", here / "ended")
    edit_json(folder / "battle.json", lambda data: data.update(end=700))
    assert "the ending: recorded ended on tick 700" in parity("conform", folder, status=1).stdout
    assert "INCOMPLETE" in parity("conform", real, "--engine", adapter("FewerCards"), status=2).stdout


def test_a_bundle_verifies_in_an_empty_folder_and_writes_nothing(exported, here, parity, monkeypatch):
    empty = here / "elsewhere"
    empty.mkdir()
    monkeypatch.chdir(empty)
    monkeypatch.delenv("PARITY_CACHE")
    assert "first differs on tick 498" in parity("verify", exported).stdout
    assert list(empty.iterdir()) == []


def test_the_same_input_gives_the_same_bytes_under_any_name(exported, real, parity, here):
    secret = real.rename(real.with_name("Ash #2PP.json"))
    parity("export", secret, *FAULT, "-o", "again.zip")
    assert (here / "again.zip").read_bytes() == exported.read_bytes()
    assert (here / "again.txt").read_bytes() == bundle_file.unpack(exported).members[bundle_file.TRANSCRIPT]


def test_run_view_and_conform_take_a_bundle(exported, real, parity, only):
    battle = only(exported)
    assert_known_answers(battle)
    assert battle.recording_digest == only(real).recording_digest
    parity("view", exported, "-o", "page.html")
    assert "tick 498" in parity("conform", exported, status=1).stdout


def test_the_transcript_tells_each_play_and_what_followed(exported):
    blocks = exported.with_suffix(".txt").read_text(encoding="utf-8").split("\n\n")
    assert blocks[1].startswith(
        "Play 1 at 0:08.60 (tick 172): Blue plays Prince, level 11, on tile (3.5, 8.5)"
    )
    assert "Red left tower falls, destroyed by Blue Prince; crowns Blue 1, Red 0" in blocks[2]
    assert "Red left tower takes 3052 damage, to 0" in blocks[2] and "ENGINE first differs" in blocks[2]
    assert "2 x Blue Barbarian of BattleRam appears" in blocks[4]
    assert "unfinished" in blocks[-1] and len(blocks) == 8


def test_a_cut_bundle_says_so_and_holds_nothing_later_unshown_or_local(real, parity, here):
    parity("export", real, *FAULT, "-o", "cut.zip", "--until")
    opened = bundle_file.unpack(here / "cut.zip")
    recording = opened.recording()
    assert (recording.table.ticks[-1], len(recording.script.plays)) == (575 + 40, 3)
    text = (
        b"".join(opened.members.values()).decode(errors="ignore")
        + repr(recording.script)
        + repr(recording.table.entities)
    )
    assert "was cut here" in text and '"ending": "cut"' in text
    assert not [
        word for word in ("Giant", "BattleRam", "HogRider", "20260920", "sample", str(here)) if word in text
    ]
    parity("verify", "cut.zip")


def moved_play(data):
    script, pin = parquet.decode_script(data)
    return parquet.encode_script(
        replace(script, plays=[replace(script.plays[0], x=4500), *script.plays[1:]]), pin
    )


def nudged_row(data):
    truth, pin = parquet.decode_truth(data)
    columns = {**truth.columns, "x": truth["x"] + (np.arange(len(truth)) == 9)}
    return parquet.encode_truth(Table(truth.ticks, truth.entities, truth.entity, truth.frame, columns), pin)


@pytest.mark.parametrize("mended", [False, True])
@pytest.mark.parametrize(
    ("member", "change"),
    [
        (bundle_file.SCRIPT, moved_play),
        (bundle_file.TRUTH, nudged_row),
        (bundle_file.TRUTH, lambda data: data[:-9]),
        (bundle_file.RESULT, lambda data: data.replace(b'"within_250": 1879', b'"within_250": 1934')),
        (bundle_file.RESULT, lambda data: data.replace(b'_MS": 0', b'_MS": 50')),
        (bundle_file.RESULT, lambda data: data.replace(b'"0.1.42"', b'"0.1.41"')),
        (bundle_file.TRANSCRIPT, lambda data: data.replace(b"plays Giant", b"plays Golem")),
    ],
    ids=range(7),
)
def test_changing_one_member_is_caught_with_or_without_its_checksum(exported, parity, member, change, mended):
    with zipfile.ZipFile(exported) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    if mended:
        exported.write_bytes(bundle_file.pack(members))
    else:
        with zipfile.ZipFile(exported, "w") as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    result = json.loads(parity("verify", exported, "--import", "--json", status=1).stdout)
    assert (result["altered"], result["imported"]) == (member, None)


def test_a_transcript_alone_shows_its_first_edited_play(exported, parity):
    path = exported.with_suffix(".txt")
    text = path.read_text(encoding="utf-8")
    path.write_bytes(text.replace("\n  ", "\n").replace("\n", " \r\n").encode("utf-8-sig"))
    parity("verify", path)
    path.write_text(
        text.replace("Skeletons, level 11", "Skeletons, level 12").replace("Musketeer, l", "Wizard, l"),
        encoding="utf-8",
    )
    assert "play 3 was altered" in parity("verify", path, status=1).stdout
    path.write_text(text[: text.index("End at")], encoding="utf-8")
    assert "ending" in parity("verify", path, status=1).stdout


def test_a_bundle_is_verified_only_on_the_build_it_names(exported, parity, releases):
    assert (
        "add --engine royalesim==0.1.42"
        in parity("verify", exported, "--engine", releases("0.1.33"), status=2).stderr
    )


def test_import_adds_a_bundle_and_replaces_nothing_unasked(exported, real, parity, here):
    parity("verify", exported, "--import")
    before = files(here / "recordings")
    assert (here / "recordings" / "bug.parity.zip").read_bytes() == exported.read_bytes()
    parity("export", real, "-o", exported)
    assert "--force" in parity("verify", exported, "--import", status=2).stderr
    assert "choose another name" in parity("export", real, "-o", real, status=2).stderr
    assert files(here / "recordings") == before


def test_a_strangers_zip_is_not_extracted_or_inflated(exported, parity, here):
    clean = exported.read_bytes()
    with zipfile.ZipFile(exported, "a") as archive:
        archive.writestr("../escaped.txt", "x")
    assert "does not belong" in parity("verify", exported, status=1).stdout
    assert not (here.parent / "escaped.txt").exists()
    with (
        zipfile.ZipFile(io.BytesIO(clean)) as old,
        zipfile.ZipFile(exported, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in old.namelist():
            new.writestr(
                name,
                bytes(bundle_file.MEMBER_BYTES.most + 1) if name == bundle_file.TRUTH else old.read(name),
            )
    with pytest.raises(api.ParityError, match="past the limit"):
        api.verify(exported)
