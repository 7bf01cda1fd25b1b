"""A saved run opens as it was written, and its files are checked as they are read."""

import gc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from parity import api
from parity.diagnosis.history import History
from parity.execution.runs import pairs_file, saved
from parity.model.digests import compact_json
from parity.model.errors import ParityError
from parity.storage import parquet

FAULT = {"formation.LAYOUT": "engine_grid"}


@pytest.fixture
def run(recorded, here):
    return api.run(recorded / "seed5-001", settings=FAULT)


def test_a_run_opens_as_it_was_saved(run):
    assert compact_json(saved.load(run.folder).run) == compact_json(run.run)


def test_no_battles_rows_wait_for_the_garbage_collector(recorded, here, request):
    gc.collect()
    gc.disable()
    request.addfinalizer(gc.enable)
    before = sum(isinstance(thing, History) for thing in gc.get_objects())
    assert api.run(recorded / "seed5-001", settings=FAULT, cache=False).run.battles[0].first_difference
    assert sum(isinstance(thing, History) for thing in gc.get_objects()) == before


@pytest.mark.parametrize("text", [pa.dictionary(pa.int8(), pa.string()), pa.large_string()], ids=str)
def test_a_battles_files_open_alike_after_another_library_has_saved_them(run, text):
    battle = run.run.battles[0]
    script, pairs = run.script(battle), pairs_file.encode(run.pairs(battle))
    for path in run.path(battle, pairs_file.NAME).parent.iterdir():
        table = pq.read_table(path)
        fields = [
            field.with_type(text) if pa.types.is_dictionary(field.type) else field for field in table.schema
        ]
        pq.write_table(table.cast(pa.schema(fields, table.schema.metadata)), path)
    assert (run.script(battle), pairs_file.encode(run.pairs(battle))) == (script, pairs)


@pytest.mark.parametrize(("column", "value"), [("tick_mate", 9999), ("track", -5)])
def test_pairs_that_name_no_entity_are_refused(run, column, value):
    table = parquet.read(run.read(run.run.battles[0], pairs_file.NAME), "pairs")
    arrays = {name: table[name].combine_chunks() for name in table.column_names}
    arrays[column] = parquet.int_array(np.full(table.num_rows, value))
    with pytest.raises(ParityError, match="names no entity"):
        pairs_file.decode(parquet.write(arrays, parquet.pin_of(table)))
