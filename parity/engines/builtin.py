"""All that the rest of `parity` may use of the built-in engine's package."""

from parity.engines import BUILTIN as NAME
from parity.engines.royalesim import releases
from parity.engines.royalesim.boards import BoardReader
from parity.engines.royalesim.card_table import CardData, read_card_table
from parity.engines.royalesim.entity_rows import UNDERGROUND_BIT
from parity.engines.royalesim.fixture_reader import READER as FIXTURE_READER
from parity.engines.royalesim.launch import interpreter_and_arguments
from parity.engines.royalesim.ledger_scenes import PATH as LEDGER_SCENES
from parity.engines.royalesim.origin import origin_of
from parity.engines.royalesim.samples import fetch as fetch_samples
from parity.engines.royalesim.states import read_states
from parity.engines.royalesim.table_choice import SETTING as TABLE_SETTING
from parity.engines.royalesim.table_choice import TableChoice, is_table_setting
from parity.engines.royalesim.trace_reader import READER as TRACE_READER

__all__ = [  # noqa: RUF022 - by job
    # Starting it.
    "NAME",
    "interpreter_and_arguments",
    "releases",
    # Its answers.
    "read_states",
    "BoardReader",
    "UNDERGROUND_BIT",
    # Its card tables.
    "CardData",
    "read_card_table",
    "TABLE_SETTING",
    "is_table_setting",
    "TableChoice",
    # Its recordings and scenes.
    "FIXTURE_READER",
    "TRACE_READER",
    "origin_of",
    "fetch_samples",
    "LEDGER_SCENES",
]
