"""crforge's trace folder, on traces of its shape that the engine made."""

from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from parity.engines.royalesim.worker.game import Game
from parity.engines.royalesim.worker.match import Match
from parity.engines.royalesim.worker.snapshot import Snapshot
from parity.fixtures.builder import build
from parity.model.errors import RecordingError
from parity.model.script import Play, Script
from parity.recordings import sources
from parity.recordings.replay_file import _after_draws
from tests.recordings.replays import replay_of, tap, trace_of, write_folder


def script_of(*plays, **more):
    """Each play is a tick, a card, a point and any further fields. Its point says its side."""
    made = [
        Play(**{"tick": tick, "side": int(y > 16000), "card": card, "x": x, "y": y, **(rest or [{}])[0]})
        for tick, card, x, y, *rest in plays
    ]
    return Script(source_format="test", plays=made, seed=9, **more)


def read(folder):
    return sources.read(sources.find([folder])[0])[0]


SKELETONS = script_of(
    (100, "Tombstone", 4500, 10500),
    (105, "Witch", 3500, 7500),
    (124, "Skeletons", 3500, 9500),
    (130, "Skeletons", 5500, 9500, {"kind": "mirror", "level": 12}),
    (140, "Clone", 3500, 8500),
    (150, "Rocket", 4500, 10500, {"side": 1}),
    (160, "SkeletonArmy", 3500, 12500, {"form": "ev1"}),
    (170, "SkeletonBalloon", 14500, 14500),
    (175, "Musketeer", 14500, 20500),
    (180, "Graveyard", 14500, 20500, {"side": 0}),
    (200, "SkeletonKing", 9500, 25500),
    (260, "SkeletonKing", 0, 0, {"side": 1, "kind": "ability"}),
)


def test_every_unit_is_followed_back_to_its_play_and_the_battle_is_exact(engine, cards, here, only):
    table = engine.play(SKELETONS, {}, np.arange(400)).table
    folder = write_folder(here / "b", replay_of(SKELETONS, table, cards), trace_of(SKELETONS, table))
    fixture = build(read(folder), cards)
    filed = Counter((e.side, e.card) for e in fixture.truth.entities)
    assert filed == Counter((e.side, e.card) for e in table.entities)
    assert {card for _, card in filed} >= {play.card for play in SKELETONS.plays} - {"Rocket"}
    assert fixture.script.plays[-1].card == "SkeletonKing"
    battle = only(folder)
    assert (battle.status, battle.origin, battle.first_difference) == ("whole", "engine", None)


def test_a_unit_under_another_name_is_followed_by_its_hp_and_a_stranger_is_named(engine, cards, tmp_path):
    script = script_of((100, "Tombstone", 4500, 10500), (110, "Knight", 9500, 9500))
    table = engine.play(script, {}, np.arange(150)).table
    lines = trace_of(script, table)
    for entity in (entity for line in lines for entity in line["entities"] if "row" in entity):
        entity["row"] += "_rework"
    stranger = {"id": 5_000_900, "side": 1, "x": 900, "y": 20000, "row": "Dummy", "hp": 7, "max_hp": 7}
    lines[-1]["entities"].append(stranger)
    fixture = build(read(write_folder(tmp_path / "b", replay_of(script, table, cards), lines)), cards)
    assert Counter(e.card for e in fixture.truth.entities) == Counter(
        ["no card", *(e.card for e in table.entities)]
    )
    assert "warning: no play accounts for the units Dummy" in fixture.script.notes


def test_what_a_goblin_curse_leaves_is_not_a_mother_witchs(engine, cards, tmp_path):
    script = script_of(
        (100, "WitchMother", 14500, 1500),
        (100, "Skeletons", 9500, 22500),
        (101, "GoblinCurse", 9500, 20500, {"side": 0}),
    )
    table = engine.play(script, {}, np.arange(220)).table
    folder = write_folder(tmp_path / "b", replay_of(script, table, cards), trace_of(script, table))
    made = [e.card for e in build(read(folder), cards).truth.entities if e.unit == "GoblinCurseGoblin"]
    assert set(made) == {"GoblinCurse"}


def test_the_random_stream_is_the_traces_own(engine, cards, here, only):
    script = script_of((100, "Hunter", 3500, 14500), (101, "Giant", 3500, 18500), random_start=123456789)
    match, states = Match(Game({}), script.setup()), []
    for tick in range(180):
        match.run_to(tick)
        states.append((tick, Snapshot(match.game.battle).client_generator))
    drawn = list(dict.fromkeys(state for _, state in states))
    assert drawn[1] in [_after_draws(drawn[0], draws) for draws in range(1, 30)]
    table = engine.play(script, {}, np.arange(180)).table
    scenario = replay_of(script, table, cards)
    assert (
        only(write_folder(here / "own", scenario, trace_of(script, table, states))).first_difference is None
    )
    other = [(tick, state ^ 0xF0F0) for tick, state in states]
    assert only(write_folder(here / "other", scenario, trace_of(script, table, other))).first_difference


@pytest.fixture(scope="module")
def short(engine, cards):
    """A battle that a king's fall ends: its script, its replay and its trace."""
    script = script_of((100, "MiniPekka", 3500, 14500, {"level": 16}), tower_levels=(1, 1))
    played = engine.play(script, {}, np.arange(600))
    script, table = replace(script, end=played.end), played.table.until(played.end)
    return script, replay_of(script, table, cards), trace_of(script, table)


def test_the_battle_ends_where_the_trace_says_though_its_king_stays_listed(short, here, only):
    script, scenario, lines = short
    king = next(entity for entity in lines[0]["entities"] if entity["y"] == 29000)
    after = [{**line, "entities": [*line["entities"], {**king, "hp": 0}]} for line in lines[script.end :]]
    battle = only(write_folder(here / "b", scenario, lines[: script.end] + after))
    assert (battle.status, battle.until, battle.first_difference) == ("whole", script.end, None)


def test_a_command_that_the_game_refused_is_left_out(short, tmp_path):
    _script, scenario, lines = short
    twice = {**scenario, "cmd": [*scenario["cmd"], tap(120, 0, 26000018)]}
    found = read(write_folder(tmp_path / "b", twice, lines)).script
    assert [play.tick for play in found.plays] == [100] and "refused, left out: 1" in found.notes[0]


def test_an_unknown_command_ends_the_prefix(short, tmp_path):
    _script, scenario, lines = short
    more = {**scenario, "cmd": [*scenario["cmd"], {**tap(220, 0, 26000018), "ct": 7}]}
    assert read(write_folder(tmp_path / "b", more, lines)).script.stop.tick == 220


def test_a_kings_level_that_is_not_given_is_read_from_its_hp(short, tmp_path, cards):
    _script, scenario, lines = short
    decks = {
        name: {**scenario["battle"][name], "sc": [{"d": 159000000, "l": 5}]} for name in ("deck0", "deck1")
    }
    unstated = {**scenario, "battle": {**scenario["battle"], **decks, "hbd": []}}
    found = build(read(write_folder(tmp_path / "b", unstated, lines)), cards).script
    assert (found.king_levels or found.tower_levels) == (1, 1)


def test_a_trace_that_is_cut_off_is_a_prefix(short, tmp_path):
    _script, scenario, lines = short
    stop = read(write_folder(tmp_path / "b", scenario, lines[:200], observations=len(lines))).script.stop
    assert (stop.tick, stop.reason) == (200, "the trace is cut off between two lines")


def test_what_crforges_own_engine_played_is_not_the_games(short, tmp_path):
    _script, scenario, lines = short
    folder = write_folder(tmp_path / "b", {**scenario, "capture": {"content_version": "16.402.22"}}, lines)
    assert read(folder).script.origin == "client"
    (folder / "COMPLETE").touch()
    assert read(folder).script.origin == "engine"


def test_what_would_be_misread_is_refused(short, tmp_path):
    _script, scenario, lines = short
    folder = write_folder(tmp_path / "b", scenario, lines[:50] + lines[51:])
    with pytest.raises(RecordingError, match="line 51: tick 50 is due"):
        read(folder)
    (folder / "observations.jsonl.zst").rename(folder / "observations.delta.jsonl.zst")
    with pytest.raises(RecordingError, match="delta form"):
        read(folder)
    (folder / "scenario.json").unlink()
    with pytest.raises(RecordingError, match=r"no scenario\.json"):
        read(folder)
