"""What `parity scenes` prints."""

from collections import Counter
from collections.abc import Sequence

from parity.model.errors import one_line
from parity.model.wording import count_of
from parity.reports.commands import command_line, path_word
from parity.scenes.ledger_file import REASONS, LedgerScene
from parity.scenes.suite import Suite
from parity.scoring.columns import percent

LISTED = 5


def recorded(suite: Suite) -> str:
    lines = [
        f"{count_of(suite.scenes, 'engine-made scene')} in {suite.folder}, played by {one_line(suite.reference)}; "
        f"{suite.of_the_ledger:,} are the ledger's."
    ]
    if suite.values:
        lines[0] += f" They tell {count_of(len(suite.values), 'value')} in the ledger."
    if suite.left_out:
        lines.append(f"It cannot play {len(suite.left_out):,} more, which --json lists:")
        lines += [f"  {name}: {why}" for name, why in list(suite.left_out.items())[:LISTED]]
    lines.append(
        f"\nNext, to score your engine on them:\n  {command_line(['parity', 'run', path_word(suite.folder)])}"
    )
    return "\n".join(lines)


def searched(path: str, scenes: Sequence[LedgerScene]) -> str:
    reasons = Counter(scene.why for scene in scenes for _ in scene.values)
    told, accepted = reasons[None], reasons.total() - reasons["refused"]
    lines = [
        f"{count_of(sum(not scene.why for scene in scenes), 'scene')} in {path}, which tell {told:,} of the "
        f"{count_of(accepted, 'value')} that the engine accepts ({percent(told, accepted)}).",
        *(f'{reasons[why]:6,} "{why}": {reason}' for why, reason in REASONS.items() if reasons[why]),
        "\nNext, to record them:\n  parity scenes",
    ]
    return "\n".join(lines)
