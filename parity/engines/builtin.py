"""Names the built-in engine. The rest of `parity` reaches that engine's package through this module alone.

Each part is imported on first use, so that `parity --help` can name the engine and stay quick.
"""

import importlib
from typing import TYPE_CHECKING

NAME = "royalesim"

if TYPE_CHECKING:
    from parity.engines.royalesim import card_table as card_table
    from parity.engines.royalesim import card_tables as card_tables
    from parity.engines.royalesim import entity_rows as entity_rows
    from parity.engines.royalesim import fixture_reader as fixture_reader
    from parity.engines.royalesim import launch as launch
    from parity.engines.royalesim import ledger_scenes as ledger_scenes
    from parity.engines.royalesim import origin as origin
    from parity.engines.royalesim import releases as releases
    from parity.engines.royalesim import samples as samples
    from parity.engines.royalesim import states as states
    from parity.engines.royalesim import table_choice as table_choice
    from parity.engines.royalesim import trace_reader as trace_reader
else:

    def __getattr__(part):
        if part.startswith("_"):  # such as the `__path__` that an import asks for
            raise AttributeError(part)
        return importlib.import_module(f"parity.engines.{NAME}.{part}")
