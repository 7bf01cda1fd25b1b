"""Traces are written here from the engine's own calls, under the real economy and a shuffled deck."""

import functools
import json

import msgspec
import pytest
import royalesim

DECK = ["Knight", "Skeletons", "Tombstone", "Hunter", "Minions", "Fireball", "Witch", "Goblins"]


@functools.cache
def trace(ticks=600, delay=0, stride=1):
    battle = royalesim.Battle(None, [[0, 1, 2], [0, 2, 1]], level=11)
    names = [row[0] for row in json.loads(battle.catalogue_json())]
    decks = [[names.index(card) for card in DECK]] * 2
    battle.set_command_delay_ticks(delay, delay)
    battle.reset(7, decks, 1, 0, None, None, [])

    def frame():
        state = json.loads(battle.state_json())
        return [
            state["tick"],
            state["entities"],
            [player["elixir_milli"] for player in state["players"]],
            [0, 0],
            [player["hand"] for player in state["players"]],
            "",
        ]

    steps, frames = [], [frame()]
    for tick in range(ticks):
        commands = [
            (side, tick // 40 % 4, 81_000, 225_000 + 126_000 * side) for side in (0, 1) if tick % 40 == 0
        ]
        results = battle.step(commands, 1)
        named = [dict(zip(("team", "hand_slot", "x", "y"), command, strict=True)) for command in commands]
        steps.append(
            [tick, 1, named, [r[1] for r in results], [r[0] for r in results], [r[3:5] for r in results]]
        )
        frames.append(frame())
    header = {
        **{"format": "royalegym-trace", "version": 1, "seed": 7, "setup": {"decks": decks, "shuffle": 1}},
        **{"cards": [{"name": name} for name in names], "entity_fields": royalesim.ENTITY_FIELDS},
        **{"build_digest": "a27d006f0b6dfb0c", "cards_json_fnv1a64": "803ec02c7eac9fd3"},
        "unit_types": json.loads(battle.unit_types_json()),
    }
    return {"header": header, "steps": steps, "frames": frames[::stride]}


@pytest.fixture
def traced(here):
    (here / "trace.msgpack").write_bytes(msgspec.msgpack.encode(trace()))
    return here / "trace.msgpack"


def test_a_trace_scores_exact_as_msgpack_and_as_json(traced, only, here):
    (here / "trace.json").write_text(json.dumps(trace(), indent=1))
    battle = only(traced)
    counts = battle.counts["life"].no_towers
    assert (battle.origin, battle.status, counts["path_ticks"]) == ("engine", "whole", 0)
    assert counts["agree"] == counts["unit_ticks"] > 2000 and len(battle.plays) >= 6
    assert only("trace.json").recording_digest == battle.recording_digest


def test_a_trace_without_status_flags_reads_as_one_with_them(traced, only, here):
    (here / "bare.json").write_text(json.dumps(trace()).replace('"status_flags"', '"unread"'))
    assert only("bare.json").recording_digest == only(traced).recording_digest


def test_a_trace_conforms_only_on_the_build_that_played_it(traced, parity, releases):
    assert "IDENTICAL: trace, 601 frames" in parity("conform", traced).stdout
    refusal = parity("conform", traced, "--engine", releases("0.1.33"), status=2).stderr
    assert all(
        words in refusal for words in ("a27d006f0b6dfb0c", "royalesim 0.1.33", "--engine royalesim==0.1.42")
    )


@pytest.mark.parametrize(("delay", "stride"), [(22, 1), (3, 10), (0, 10)])
def test_a_delay_of_commands_is_read_from_the_frames(only, here, delay, stride):
    (here / "late.msgpack").write_bytes(msgspec.msgpack.encode(trace(delay=delay, stride=stride)))
    battle = only("late.msgpack")
    assert battle.first_difference is None and {play.tick % 40 for play in battle.plays} == {delay + 1}
