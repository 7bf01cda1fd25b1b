"""A unit that was not observed is not dead, and an engine gains nothing by that."""

import gzip
import json
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from parity.diagnosis.divergence import score_with_causes
from parity.diagnosis.faults.mistakes import Diagnosis
from parity.diagnosis.replay.corrected_replay import corrected_replay
from parity.engines.session import Session
from parity.execution.jobs.job import replay
from parity.execution.runs import pairs_file
from parity.execution.settling.settled import as_settled
from parity.fixtures.builder import build
from parity.model.recording import Recording
from parity.model.script import Play, Script
from parity.model.table import ABSENT, Table
from parity.recordings import sources
from parity.recordings.tables import read_tables
from parity.scoring.score import Paired, score_counts
from parity.storage import parquet
from parity.synthetic import writers
from parity.synthetic.recorder import as_the_game_says
from tests.small import capture_frames, king, life, table, tick, unit, write_oracle

GAP = {*range(40), *range(50, 100)}
FIFTHS = {t for t in range(60) if t % 5}


@pytest.fixture
def against(cards):
    """Scores an engine's units against a recording that has been through the builder."""

    def scores(recorded, engine, **script):
        plays = [
            Play(tick=0, side=u.side, card=u.card, x=3500, y=8500) for u in recorded if "Tower" not in u.card
        ]
        given = Script(source_format="test", plays=list(dict.fromkeys(plays)), **script)
        fixture = build(Recording(given, table(recorded)), cards)
        return score_with_causes(Paired.of(fixture.script, fixture.truth, table(engine)), [], None)

    return scores


def both(result, *names):
    assert [life(result)[name] for name in names] == [tick(result)[name] for name in names]
    return [life(result)[name] for name in names]


def test_a_unit_that_comes_back_was_never_dead(against):
    assert both(against([unit(alive=GAP)], [unit()]), "agree", "unit_ticks") == [90, 90]


def test_a_gap_hides_one_unit_and_no_other(against):
    assert both(against([unit(alive=GAP)], [unit(), unit(alive=range(42, 48))]), "extra", "exact") == [6, 90]
    astray = unit(x=lambda t: 9000 if 40 <= t < 50 else 5000)
    stand_in = unit(x=lambda t: 5000 if 40 <= t < 50 else 3500)
    assert both(against([unit(alive=GAP), unit(x=5000)], [stand_in, astray]), "exact", "unit_ticks") == [
        180,
        190,
    ]


def test_one_gap_does_not_excuse_a_late_death(against):
    assert both(against([unit(alive=GAP - {98, 99})], [unit()]), "engine_only") == [2]


def test_a_recorder_that_often_loses_units_excuses_a_few_frames_at_each_end(against):
    assert both(against([unit(alive=FIFTHS)], [unit(alive=range(61))]), "agree", "unit_ticks") == [48, 48]
    assert both(against([unit(alive=FIFTHS)], [unit()]), "engine_only") == [36]


def test_one_long_outage_beside_a_short_gap_excuses_little(against):
    recorded = unit(alive=set(range(80)) - {5, *range(20, 50)})
    assert both(against([recorded], [unit()]), "engine_only") == [16]


def test_the_engine_is_observed_on_the_frames_that_show_its_partner(cards):
    script = Script(source_format="test", plays=[Play(tick=0, side=0, card="Knight", x=3500, y=8500)])
    fixture = build(Recording(script, table([unit(alive=GAP)])), cards)
    observed = Paired.of(fixture.script, fixture.truth, table([unit()])).life.observed_engine()
    assert set(observed.frame.tolist()) == GAP


def test_a_charm_is_no_sign_of_a_recorder_that_loses_units(against):
    charmed = {t for t in range(60) if t % 20 in range(5, 10)}
    recorded = [unit(alive=set(range(60)) - charmed), unit(side=1, alive=charmed)]
    engine = [unit(alive=set(range(62)) - charmed), recorded[1]]
    assert both(against(recorded, engine), "engine_only") == [2]


def test_a_charm_whose_first_rows_are_lost_does_not_lengthen_the_lapse(cards):
    away = range(20, 80)
    recorded = [unit(alive={t for t in range(100) if t % 5 and t not in away}), unit(side=1, alive=away[3:])]
    plays = [Play(tick=0, side=0, card="Knight", x=3500, y=8500)]
    assert (
        build(Recording(Script(source_format="test", plays=plays), table(recorded)), cards).script.lapse == 4
    )


def test_an_extra_unit_cannot_hide_behind_a_new_id_on_each_frame(against):
    flicker = [unit(x=9000, alive={t}) for t in range(20, 40)]
    assert both(against([unit(alive=FIFTHS)], [unit(alive=range(60)), *flicker]), "extra") == [20]
    assert both(against([unit(alive=FIFTHS)], [unit(alive=range(60)), flicker[0]]), "extra") == [0]


@pytest.mark.parametrize(("aim", "agreeing"), [(1, 100), (-1, 90), (2, 90)])
def test_a_target_that_is_merely_unseen_must_still_be_the_engines(against, aim, agreeing):
    recorded = [unit(target=1), unit("Giant", side=1, alive=GAP), unit("Pekka", side=1, alive=GAP)]
    engine = [unit(target=lambda t: 1 if t in GAP else aim), unit("Giant", side=1), unit("Pekka", side=1)]
    result = against(recorded, engine)
    assert [counts.cards["Knight"]["target"] for counts in result.counts.values()] == [agreeing] * 2


def test_a_difference_goes_on_across_a_gap(against):
    result = against([unit(alive=GAP)], [unit(x=lambda t: 3500 + 30 * max(t - 20, 0))])
    assert result.first_divergence.onset == 29


def test_a_member_that_dies_before_its_group_is_shown_is_not_extra(against):
    engine = [
        unit(alive=range(15, 100)),
        unit(x=5000, alive=range(15, 19)),
        unit(x=7000, alive=range(15, 21)),
    ]
    assert both(against([unit(alive=range(20, 100), born=15)], engine), "exact", "extra") == [80, 6]


def test_a_unit_stands_from_the_tick_of_its_play(against):
    assert both(against([unit("Giant", alive=range(9, 100))], [unit("Giant")]), "agree", "unit_ticks") == [
        91,
        91,
    ]


def test_a_tower_that_is_not_followed_is_not_extra(against):
    result = against([king()], [king(), king(0)], untracked_towers=[(9000, 3000)])
    assert result.counts["tick"].all["unit_ticks"] == 100


def test_a_script_and_truth_that_say_nothing_of_gaps_score_them_as_deaths():
    result = score_with_causes(
        Paired.of(Script(source_format="test"), table([unit(alive=GAP)]), table([unit()])), [], None
    )
    assert life(result)["alive_mismatch"] == 10


@pytest.fixture(scope="module")
def right(recorded, engine, cards):
    """Engine-made recordings, each with the engine's replay of it on every tick."""
    battles = []
    for folder in sorted(recorded.iterdir())[:3]:
        recording = read_tables(folder)
        script = build(recording, cards).script
        battles.append((recording, engine.play(script, {}, recording.table.ticks).table))
    return battles


def thinned(source, rng):
    """The rows to keep, and whether the recording must say that its tracks are partial."""
    way, rows = rng.integers(5), len(source)
    if way == 0:  # at random
        return rng.random(rows) > rng.uniform(0.02, 0.7), False
    if way == 1:  # in turn
        return (source.frame + source.entity) % rng.integers(2, 9) > 0, False
    if way == 2:  # in bursts
        return np.repeat(rng.random(rows) > 0.2, rng.integers(2, 12))[:rows], False
    place = np.arange(rows) - source.bounds[source.entity]
    lengths = np.diff(source.bounds)
    start, stop = np.sort(rng.integers(0, lengths, (2, len(lengths))), axis=0)[:, source.entity]
    if way == 3:  # one stretch in the middle of each life
        return (place <= start) | (place >= stop), False
    return (start <= place) & (place <= stop) & ((rng.random(rows) > 0.3) | (place == start)), True


@pytest.mark.parametrize("seed", range(40))
def test_no_way_of_thinning_a_right_recordings_rows_charges_the_engine(right, cards, seed):
    rng = np.random.default_rng(seed)
    recording, played = right[seed % len(right)]
    source = recording.table
    kept, partial = thinned(source, rng)
    if partial:
        source = source.with_entities([structs.replace(e, may_live=(0, 700)) for e in source.entities])
        kept = thinned(source, np.random.default_rng(seed))[0]
    source = source.select(kept)
    # A target that no row shows is an id that the reader does not know.
    columns = {**source.columns, "target": np.where(source["target"] < -1, ABSENT, source["target"])}
    source = Table(source.ticks, source.entities, source.entity, source.frame, columns)
    fixture = build(replace(recording, table=source), cards)
    truth = parquet.decode_truth(parquet.encode_truth(fixture.truth, {}))[0]
    paired = Paired.of(fixture.script, truth, played.until(truth.ticks[-1]))
    reopened = pairs_file.decode(pairs_file.encode(paired))
    again = Paired.of(fixture.script, reopened.life.truth, reopened.life.engine)
    assert fixture.script.stop is None
    for pairs in (paired, reopened, again):
        for counts in score_counts(pairs, [], None).counts.values():
            assert counts.all["agree"] == counts.all["unit_ticks"] == len(truth) > 0


SWARMS = Script(
    source_format="test",
    plays=[
        Play(tick=tick, side=side, card=card, x=x, y=y)
        for tick, side, card, x, y in [
            (20, 0, "Tombstone", 3500, 13500),
            (30, 1, "Witch", 3500, 19500),
            (90, 0, "Minions", 4500, 12500),
            (150, 1, "Goblins", 2500, 18500),
            (200, 0, "Zap", 3500, 17500),
        ]
    ],
)


@pytest.fixture(scope="module")
def captured(engine, cards):
    """An engine-made capture's frames, in which an address passes on as soon as it is free, and its taps."""
    played = engine.play(SWARMS, {}, np.arange(330), recorder=True)
    played = replace(played, table=as_the_game_says(played.table, cards), effects=[])
    data, taps = writers.capture("c", SWARMS, played, played.table.ticks, cards).values()
    frames = [json.loads(line)["state"] for line in gzip.decompress(data).splitlines()[1:]]
    address = {}
    for frame in frames:
        ids = [entity["id"] for entity in frame["entities"]]
        for new in (one for one in ids if one not in address):
            address[new] = min(set(range(99)) - {address.get(one) for one in ids})
        for entity in frame["entities"]:
            entity["id"], entity["target"] = address[entity["id"]], address.get(entity["target"])
    return frames, taps


def thinned_capture(captured, folder, cards, seed):
    """Rows go at random or in bursts, for some seeds with towers', whole frames and the elixir."""
    (frames, taps), rng = captured, np.random.default_rng(seed)
    burst = (1, 5)[seed % 2]
    kept = np.repeat(rng.random((len(frames), 99)) > rng.uniform(0.05, 0.5 / burst**0.5), burst, axis=0)
    towers, missed, no_elixir = rng.random(3) < 0.5
    frames = [
        frame
        | {"elixir_raw": None if no_elixir else frame["elixir_raw"]}
        | {
            "entities": [
                e for e in frame["entities"] if row[e["generation_key"]] or (e["card_id"] < 0 and not towers)
            ]
        }
        for frame, row in zip(frames, kept, strict=False)
        if not missed or rng.random() > 0.2
    ]
    (folder / "placements-c.jsonl").write_bytes(taps)
    return build(sources.read(sources.find([write_oracle(folder / "c.jsonl", frames)])[0])[0], cards)


def mistakes_from(engine, fixture, result, frame, settings):
    script = as_settled(fixture.script, result.plays)
    corrected = corrected_replay(Session(engine, script, settings), script, fixture.truth, frame)
    return Diagnosis(corrected, script, fixture.truth, result.plays).mistakes()


@pytest.mark.parametrize("seed", range(10))
def test_no_way_of_thinning_a_right_capture_charges_the_engine(captured, engine, cards, tmp_path, seed):
    fixture = thinned_capture(captured, tmp_path, cards, seed)
    result, _ = replay(engine, fixture, {}, 330)
    assert (fixture.script.stop, len(result.plays), result.first_difference) == (None, 5, None)
    for counts in result.counts.values():
        assert counts.all["agree"] == counts.all["unit_ticks"] == len(fixture.truth) > 1000
        assert counts.all["horizon_exact_battles"] == 1
    assert mistakes_from(engine, fixture, result, 20 * seed, {}) == []


@pytest.mark.parametrize("seed", range(2))
def test_a_thinned_capture_still_shows_a_wrong_engine(captured, engine, cards, tmp_path, seed):
    fixture, settings = thinned_capture(captured, tmp_path, cards, seed), {"formation.LAYOUT": "engine_grid"}
    result, _ = replay(engine, fixture, settings, 330)
    assert 30 <= result.first_difference.tick < 40
    assert {"Witch", "Minions"} <= {m.card for m in mistakes_from(engine, fixture, result, 0, settings)}


def test_one_unit_stands_for_two_entities_only_on_their_very_points(against):
    parts = [unit(alive={t for t in FIFTHS if t < 30}), unit(alive={t for t in FIFTHS if t > 32})]
    assert both(against(parts, [unit(alive=range(60))]), "agree", "unit_ticks") == [46, 46]
    assert life(against(parts, [unit(alive=range(60), x=3501)]))["missing"] > 0


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
def test_units_that_never_part_pair_by_their_later_hp(against, names):
    worn = [lambda t: 500 - t, lambda t: 500 - 2 * t]
    engine = [unit(hp=hp, unit=name) for hp, name in zip(worn, names, strict=True)]
    assert life(against([unit(hp=hp, max_hp=7) for hp in worn], engine))["agree"] == 200


def test_a_lapse_excuses_no_unit_before_its_play(cards):
    script = Script(source_format="test", plays=[Play(tick=21, side=0, card="Giant", x=3500, y=8500)])
    fixture = build(Recording(script, table([unit("Giant", alive={t for t in FIFTHS if t > 21})])), cards)
    paired = Paired.of(fixture.script, fixture.truth, table([unit("Giant", alive=range(18, 60))]))
    assert both(score_with_causes(paired, [], None), "engine_only") == [3]


def test_a_lapse_excuses_no_birth_or_death_that_a_row_contradicts(against):
    assert both(against([unit(alive=FIFTHS)], [unit(alive=range(3, 58))]), "exact", "unit_ticks") == [44, 48]


def test_a_cut_inside_a_gap_is_no_death(cards):
    script = Script(source_format="test", plays=[Play(tick=0, side=0, card="Knight", x=3500, y=8500)])
    fixture = build(Recording(script, table([unit(alive=GAP)])), cards)
    result = score_with_causes(
        Paired.of(fixture.script, fixture.truth.until(45), table([unit()]).until(45)), [], None
    )
    assert both(result, "agree", "unit_ticks") == [40, 40]


def test_a_capture_that_loses_troops_charges_nothing(real_fixture, cards, here, only):
    frames, rng = capture_frames(real_fixture, cards), np.random.default_rng(0)
    shown = set()
    for frame in frames:
        keys = [entity["generation_key"] for entity in frame["entities"]]
        lost = [key for key in keys if key in shown and rng.random() < 0.2]
        frame["entities"] = [
            e for e in frame["entities"] if e["card_id"] < 0 or e["generation_key"] not in lost
        ]
        shown.update(keys)
    battle = only(write_oracle(here / "thin.jsonl", frames))
    assert battle.status == "whole"
    assert all(
        1400 < c.no_towers["agree"] == c.no_towers["unit_ticks"] < 1600 for c in battle.counts.values()
    )


@pytest.mark.parametrize("lost", [0, 0.2])
def test_a_charmed_unit_is_not_killed_out_of_sight(engine, cards, lost):
    plays = [
        Play(tick=10, side=0, card="SuperEliteArcher", x=3500, y=12500),
        Play(tick=10, side=1, card="Giant", x=3500, y=18500),
    ]
    script = Script(source_format="test", plays=plays)
    played = engine.play(script, {}, np.arange(200)).table.without(["path_n"])
    assert {entity.side for entity in played.entities if entity.card == "Giant"} == {0, 1}
    fixture = build(
        Recording(script, played.select(np.random.default_rng(0).random(len(played)) >= lost)), cards
    )
    slips = corrected_replay(Session(engine, fixture.script, {}), fixture.script, fixture.truth).slips
    assert [slip.kind for slip in slips] == []


def test_the_engines_rows_that_a_lapse_excuses_are_counted(against):
    result = against([unit(alive=FIFTHS)], [unit(alive=range(61))])
    assert [tally.unobserved for tally in result.counts.values()] == [13, 13]


def column(alive, count=12):
    """Knights that die one after another. `alive` gives the ticks of each from its number and its true ones."""
    return [unit(x=1000 + 900 * k, alive=alive(k, range(30 + 5 * k))) for k in range(count)]


def rarely_lost(k, life):
    return set(life) - {7 + k}


def outliving(ticks, which=range(12)):
    return lambda k, life: range(life.stop + ticks * (k in which))


def test_one_units_long_gaps_excuse_no_other_units_death(against):
    recorded = column(lambda k, life: set(life) - {t for t in range(60) if k == 11 and t % 20 > 9})
    assert both(against(recorded, column(outliving(8, [3]))), "engine_only") == [8]
    assert both(against(recorded, column(outliving(8, [11]))), "engine_only") == [0]


def test_a_lapse_excuses_no_more_late_deaths_than_chance_would_hide(against):
    assert both(against(column(rarely_lost), column(outliving(2, [3]))), "engine_only") == [0]
    assert both(against(column(rarely_lost), column(outliving(2))), "engine_only") == [24]
    assert both(against(column(rarely_lost), column(outliving(1))), "engine_only") == [12]


def test_a_lapse_excuses_no_more_short_lives_than_chance_would_hide(against):
    phantoms = [unit(x=15000, alive=range(t, t + 2)) for t in range(0, 90, 10)]
    one, all_ = (
        against(column(rarely_lost), column(outliving(0)) + some) for some in (phantoms[:1], phantoms)
    )
    assert (both(one, "extra"), one.counts["tick"].unobserved) == ([0], 12 + 2)
    assert (both(all_, "extra"), all_.counts["tick"].unobserved) == ([18], 12)
