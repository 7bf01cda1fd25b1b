"""The most that is read from one recording. Each limit lies well above any real battle."""

from dataclasses import dataclass

from parity.model.errors import RecordingError

MIB = 2**20


@dataclass(frozen=True)
class Limit:
    most: int
    what: str

    def check(self, value: int) -> None:
        if value > self.most:
            raise RecordingError(f"past the limit of {self.most:,} {self.what}")


STREAM_BYTES = Limit(512 * MIB, "bytes in a decompressed capture")
FILE_BYTES = Limit(256 * MIB, "bytes in a decompressed file")
BATTLE_BYTES = Limit(MIB, "bytes in a battle.json")
VALUES = Limit(8_000_000, "values in a document")
LINE_BYTES = Limit(4 * MIB, "bytes in a line")
LINES = Limit(1_000_000, "lines in a capture")
TICKS = Limit(20_000, "ticks in a battle")
FRAMES = Limit(100_000, "frames in a fixture or a trace, with repeats")
PER_FRAME = Limit(1_000, "entities in a frame")
ENTITIES = Limit(20_000, "entities in a battle")
ROWS = Limit(3_000_000, "entity rows in a battle")
PLAYS = Limit(2_000, "plays in a battle")
ALL_PLAYS = Limit(30_000_000, "rows in a table of many battles' plays")

OF_FILES = (STREAM_BYTES, FILE_BYTES, BATTLE_BYTES, VALUES, LINE_BYTES, LINES)
ALL = (*OF_FILES, TICKS, FRAMES, PER_FRAME, ENTITIES, ROWS, PLAYS, ALL_PLAYS)
