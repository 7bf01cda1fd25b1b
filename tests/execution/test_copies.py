"""Which of a battle's recordings is scored."""

from parity import api
from parity.fixtures.builder import Fixture
from tests.small import write_tables


def test_more_columns_win_and_check_keeps_to_its_baselines_recording(real_fixture, here):
    opening = Fixture(real_fixture.script.until(400), real_fixture.truth.until(400))
    frames = write_tables(here / "recordings" / "a", opening) / "frames.csv"
    frames.write_text("".join(",".join(row.split(",")[:7]) + "\n" for row in frames.read_text().splitlines()))
    api.update_baseline()
    write_tables(here / "recordings" / "full", Fixture(opening.script, opening.truth.until(390)))
    assert api.run().run.duplicates == {"a": "full"}
    assert api.check(strict=True).passed
