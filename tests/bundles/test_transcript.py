from msgspec.structs import replace

from parity.bundles import transcript, transcript_blocks
from parity.bundles.result_file import BundleResult
from parity.diagnosis.divergence import score_with_causes
from parity.model.script import Build, Script
from parity.scoring.score import Paired
from tests.small import king, table, unit


def told(truth):
    script = Script(source_format="tables")
    result = score_with_causes(Paired.of(script, truth, truth), [], None)
    finding = BundleResult(
        harness="",
        engine=Build(""),
        settings={},
        script_digest="",
        truth_digest="",
        ending="cut",
        score=result,
    )
    return transcript.render(script, truth, finding)


def test_what_the_recording_loses_sight_of_neither_dies_nor_falls():
    truth = table([unit(alive=range(40)), king(alive=range(90))])
    assert all(
        words in told(truth) for words in ("0:02.00 Blue Knight dies", "tower falls", "takes 1000 damage")
    )
    text = told(truth.with_entities([replace(entity, may_live=(0, 99)) for entity in truth.entities]))
    assert not any(word in text for word in ("dies", "falls", "damage"))
    assert "Red has left: king tower 1000" in text


def test_a_client_that_was_assumed_is_no_fact_of_a_transcript():
    text = told(table([unit()]))
    assert transcript_blocks.facts_of(text) == transcript_blocks.facts_of(
        text.replace(", taken for 16.402", "")
    )
    assert "client not stated, taken for 16.402" in text
