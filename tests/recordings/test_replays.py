"""The game's replay file, which holds plays and an end."""

import hashlib
import json
import zipfile

import numpy as np
import pytest

from parity import api
from parity.fixtures.stated.script import named_plays
from parity.model.errors import RecordingError
from parity.model.script import Play, Script
from parity.recordings import sources
from tests.recordings.replays import (
    ACCOUNTS,
    NAMES,
    command,
    press,
    replay,
    replay_of,
    tap,
    trace_of,
    write_folder,
)

KNIGHT, WITCH, SKELETONS, MIRROR, EMPRESS = 26000000, 26000007, 26000010, 28000006, 28000025
QUEEN, MONK, HERO_KNIGHT = 26000072, 26000077, 203000000


@pytest.fixture
def read(tmp_path):
    def recording(scenario, **reference):
        folder = write_folder(tmp_path / "battle", scenario, **reference)
        (found,) = sources.read(sources.find([folder])[0])
        return found

    return recording


def test_each_play_has_its_tick_side_level_and_form_and_one_ticks_keep_their_order(read, cards):
    commands = [
        tap(300, 1, KNIGHT, 3499, 22499, level=16, form=2),
        tap(300, 0, SKELETONS, level=1, form=1),
        tap(200, 0, EMPRESS, option=2),
        tap(400, 0, EMPRESS, option=1),
        tap(500, 1, MIRROR, level=13, cost=9, fs=HERO_KNIGHT),
    ]
    plays = named_plays(read(replay(commands)).script, cards)
    assert [(p.tick, p.side, p.card, p.level, p.form, p.kind) for p in plays] == [
        (200, 0, "MergeMaiden_Normal", 11, "base", "card"),
        (300, 1, "Knight", 16, "hero", "card"),
        (300, 0, "Skeletons", 1, "ev1", "card"),
        (400, 0, "MergeMaiden_Mounted", 11, "base", "card"),
        (500, 1, "Knight", 13, "hero", "mirror"),
    ]
    assert (plays[1].x, plays[1].y) == (3499, 22499)


@pytest.mark.parametrize(
    ("number", "troop", "level"),
    [(0, "PrincessTower", 4), (1, "Cannoneer", 9), (2, "DaggerDuchess", 12), (4, "ChefTower", 12)],
)
def test_a_tower_troops_level_counts_from_its_raritys_lowest(read, number, troop, level):
    scenario = replay([])
    scenario["battle"]["deck1"]["sc"] = [{"d": 159000000 + number, "l": 3}, {"d": 159000000}]
    script = read(scenario).script
    assert (script.tower_troops[1], script.tower_levels, script.king_levels) == (troop, (11, level), (11, 11))


def test_a_king_with_no_level_has_the_first_or_else_its_towers(read):
    scenario = replay([], hbd=[{}, {}])
    scenario["battle"]["avatar0"]["expLevel"] = 1
    script = read(scenario).script
    assert script.king_levels == (1, 11) and "no king's level" in script.notes[0]


def test_the_commands_of_an_older_client_name_it(read):
    commands = [{**tap(200, 0, MONK), "ct": 124}, {**press(300, 0, 5000006), "ct": 178}]
    script = read(replay(commands, client=None)).script
    assert (script.client, [play.kind for play in script.plays]) == ("14.593", ["card", "ability"])


@pytest.mark.parametrize(
    ("last_tick", "reference", "end"),
    [
        (2431, {}, 2349),
        (3680, {}, 3600),
        (None, {}, None),
        (3051, {"termination": {"reason": "battle_stopped", "tick": 3051}}, 2971),
        (3051, {"termination": {"reason": "horizon", "tick": 400}}, None),
    ],
)
def test_the_end_is_the_tick_on_which_the_battle_was_decided(read, last_tick, reference, end):
    recording = read({**replay([tap(2400, 0, KNIGHT)]), "endTick": last_tick}, **reference)
    assert recording.outcome.end == end
    assert len(recording.script.plays) == (end != 2349)  # the game drops a play that runs after the end


def another_deck():
    scenario = replay([tap(200, 0, KNIGHT)])
    scenario["battle"]["deck0"]["sp"] = [{"d": WITCH}]
    return scenario


def a_stranger():
    scenario = replay([tap(200, 0, KNIGHT)])
    scenario["cmd"][0]["c"]["idHi"] += 1
    return scenario


REFUSED = {
    "game mode, 72000023,": replay([], gamemode=72000023),
    r"cmd\[0\] has the unknown type 190": replay([command(200, 0, 190)]),
    "lacks sel": replay([command(200, 0, 124)]),
    "press with no cgid": replay([command(200, 0, 189)]),
    "a form, an option or a level": replay([tap(200, 0, KNIGHT, form=3)]),
    "not in side 0's deck": another_deck(),
    "neither side": a_stranger(),
    "one account id": replay([], avatar1=replay([])["battle"]["avatar0"]),
    "avatar0.accountID.lo": replay([], avatar0={"accountID.lo": f"#{ACCOUNTS[0][1]}", "name": NAMES[0]}),
}
PERSONAL = [*(word for name in NAMES for word in name.split()), *(str(low) for _, low in ACCOUNTS)]


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_played_as_it_was_is_refused_and_no_player_is_named(read, cause):
    with pytest.raises(RecordingError, match=cause) as refusal:
        read(REFUSED[cause])
    assert not any(word in str(refusal.value) for word in PERSONAL)


@pytest.mark.parametrize(("lowest", "highest", "level"), [(0, 16, 11), (0, 9, 9), (13, 13, 13)])
def test_towers_are_held_to_the_levels_of_the_mode_with_a_warning(read, lowest, highest, level):
    script = read(replay([], gamemode=72000007, cardlvlmin=lowest, lvlcap=highest)).script
    assert (script.tower_levels, script.king_levels, bool(script.notes)) == (
        (level, level),
        None,
        level != 11,
    )


@pytest.mark.parametrize(
    ("first", "units", "pressed"),
    [
        (SKELETONS, [5000009], [("Monk", None)]),
        (SKELETONS, [5000010], [("ArcherQueen", None)]),
        (WITCH, [5000007], [("Monk", None)]),  # too low for the Queen
        (WITCH, [5000015], [("ArcherQueen", "card")]),  # either, after a few Skeletons
        (WITCH, [5000011, 5000016], [("Monk", None), ("ArcherQueen", None)]),
        (WITCH, [5000016, 5000011], [("ArcherQueen", None), ("Monk", None)]),
    ],
)
def test_a_press_is_of_the_card_whose_unit_can_have_that_id(read, cards, first, units, pressed):
    commands = [tap(100, 1, first), tap(200, 0, MONK), tap(300, 0, QUEEN)]
    commands += [press(400 + k, 0, unit) for k, unit in enumerate(units)]
    plays = named_plays(read(replay(commands)).script, cards)
    assert [(play.card, play.assumed) for play in plays[3:]] == pressed


@pytest.fixture(scope="module")
def rush(engine):
    """Side 0 takes the king, with the help of a champion's and a hero's buttons."""
    plays = [
        Play(tick=100, side=0, card="ArcherQueen", x=3500, y=13500, level=14),
        Play(tick=110, side=0, card="MiniPekka", x=3500, y=14500, level=14, form="hero"),
        Play(tick=200, side=0, card="ArcherQueen", x=0, y=0, kind="ability"),
        Play(tick=240, side=0, card="MiniPekka", x=0, y=0, kind="ability"),
    ]
    script = Script(source_format="test", plays=plays, tower_levels=(5, 5), seed=3)
    played = engine.play(script, {}, np.arange(600))
    return script, played.table.until(played.end), played.end


def test_a_replay_with_presses_is_played_to_its_own_end(rush, cards, here):
    script, table, end = rush
    scenario = {**replay_of(script, table, cards), "endTick": end + 82}
    (here / "with.json").write_text(json.dumps(scenario))
    (here / "without.json").write_text(json.dumps({**scenario, "cmd": scenario["cmd"][:2]}))
    battles = {b.name: b for b in api.run(here / "with.json", here / "without.json").run.outcome_battles}
    pressed = battles["with"]
    assert (pressed.outcome.engine.crowns, pressed.outcome.engine.end, pressed.refused) == ((3, 0), end, ())
    assert battles["without"].outcome.engine.end != end


@pytest.mark.parametrize(("client", "stand_in"), [("16.635.8", True), (None, True), ("16.402.19", False)])
def test_content_with_no_card_table_is_played_on_the_newest_and_its_row_says_so(
    here, parity, client, stand_in
):
    commands = [tap(100, 0, 26000018, y=14500, level=16)]
    scenario = replay(commands, client, hbd=[{"kt": 1}] * 2)
    scenario["battle"]["deck1"]["sc"][0]["l"] = 0
    assert (
        "on the cards of 16.402.22" in parity("run", write_folder(here / "b", scenario)).output
    ) == stand_in


def stored_bytes(*folders):
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as bundle:
                yield from map(bundle.read, bundle.namelist())
        yield path.read_bytes()


def test_no_name_or_account_id_is_stored_or_printed_nor_moves_a_digest(
    rush, cards, here, parity, monkeypatch
):
    script, table, end = rush
    scenario = {**replay_of(script, table, cards), "endTick": end + 82}
    given = here / "given"
    write_folder(given / "replay", scenario)
    write_folder(given / "trace", scenario, trace_of(script, table.until(150)))
    write_folder(given / "refused", a_stranger())
    (given / "cut.json").write_bytes(json.dumps(scenario).encode().partition(b"Trillian")[0] + b"Trillian")
    project = here / "project"
    project.mkdir()
    (project / "parity.toml").write_text('jobs = 1\nrecordings = "../given"\n')
    monkeypatch.chdir(project)
    monkeypatch.setenv("PARITY_CACHE", str(project / "cache"))
    printed = parity("run", status=2).output + parity("run", "--json", status=2).output
    for command_line in ("view replay", "check ../given/replay ../given/trace --update", "export trace"):
        printed += parity(*command_line.split()).output
    assert "neither side" in printed and list(project.rglob("*.zip"))
    files = [path.read_bytes() for path in given.rglob("*.json")]
    secrets = [*PERSONAL, *(hashlib.sha256(data).hexdigest()[:12] for data in files)]
    for data in (printed.encode(), *stored_bytes(project)):
        assert not [secret for secret in secrets if secret.encode() in data]

    def digests():
        return [source.digest() for source in sources.find([given / "replay", given / "trace"])]

    before = digests()
    for path in given.glob("*/scenario.json"):
        text = path.read_text(encoding="utf-8")
        path.write_text(text.replace("73519246", "1").replace("Trillian", "Ford"), encoding="utf-8")
    assert digests() == before
    write_folder(given / "replay", {**scenario, "rndSeed": 4})
    assert digests()[0] != before[0]
