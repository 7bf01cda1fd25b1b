"""What an engine must answer. docs/engines.md has the same as JSON, for programs in any language."""

from typing import TYPE_CHECKING, Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from parity.model.results import Breakdown
from parity.model.row_columns import COLUMNS, Kind
from parity.model.script import Int32, PlayResult, Settings, Side, Stop

VERSION = 1
NO_ID = -1  # of a unit that is yet to be put down
Json = dict[str, Any]
UnitId = int | str  # the engine's name for a unit, for the whole battle
T = TypeVar("T")


class Identity(Struct, frozen=True):
    protocol: int
    name: str
    version: str
    build: str | None = None  # without one, nothing the engine plays is cached
    commit: str | None = None
    digest: str | None = None
    ops: list[str] = []

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class Error(Struct):
    """May answer any request."""

    error: Any = None
    traceback: Any = None


class Census(Struct, frozen=True):
    loadable: list[str]
    rejected: dict[str, str] = {}
    summon_only: list[str] = []


class Files(Struct):
    files: list[str]


class LimitReply(Struct):
    stop: Stop | None = None
    unsure: bool = False  # see `Engine.limit_reply`


class ClientSettings(Struct):
    settings: Settings | None


class Setting(Struct, frozen=True):
    value: Any
    candidates: list[Any] = []
    status: str = ""
    choice_field: str | None = None  # where the value is an object, the field that a candidate fills
    fixed: bool = False  # the adapter sets it, so it cannot be measured
    notes: str = ""  # see `Engine.ledger_notes`

    def choice(self, value: Any) -> Any:
        """A value as the candidates spell it."""
        return value.get(self.choice_field) if self.choice_field and isinstance(value, dict) else value


class Ledger(Struct):
    settings: dict[str, Setting]


class _RowBase(Struct, gc=False):
    id: UnitId
    side: Side
    card: str
    x: Int32
    y: Int32
    unit: str | None = None
    kind: Kind | None = None
    target: UnitId | None = None
    hp: Int32 | None = None
    max_hp: Int32 | None = None


if TYPE_CHECKING:

    class Row(_RowBase):
        def __getattr__(self, column: str) -> int | None: ...

else:  # with an optional number for each further column
    _further = [(name, Int32 | None, None) for name in COLUMNS if name not in _RowBase.__struct_fields__]
    Row = msgspec.defstruct("Row", _further, bases=(_RowBase,), module=__name__)


class Shot(Struct, gc=False):
    """A projectile in the air."""

    side: Side
    x: Int32
    y: Int32
    card: str | None = None  # of the unit that fired it
    target: UnitId = -1


class Frame(Struct, gc=False):
    tick: int
    entities: list[Row]
    shots: list[Shot] = []


class Started(Struct):
    sets: list[str] = []  # what it takes in a correction beyond the usual: "timers", "nodes" and so on
    native: msgspec.Raw = msgspec.Raw()  # how to read the built-in adapter's boards


class NewUnit(Struct, gc=False):
    side: int
    card: str
    unit: str
    level: int
    deploy: int  # ticks from its first until it can act


class Correction(Struct, omit_defaults=True, gc=False):
    """What to set of one of the engine's units. With 0 hp it dies in the next tick."""

    id: UnitId
    x: int | None = None
    y: int | None = None
    hp: int | None = None
    shield: int | None = None
    target: UnitId | None = None
    attack_progress: int | None = None
    attack_load: int | None = None
    nodes: list[int] | None = None  # its whole route, from the next node on
    contact: int | None = None  # this and the next two are its steering, as in the columns of those names
    heading: tuple[int, int] | None = None
    segment: tuple[int, int] | None = None
    new: NewUnit | None = None  # one to put down on the point; the id is then `NO_ID`
    remove: bool = False  # takes it off the board at once, with nothing that a death brings

    @property
    def is_edit(self) -> bool:
        edits = (self.hp, self.shield, self.target, self.attack_load, self.nodes, self.new)
        return self.remove or any(value is not None for value in edits)


# Whether a battle comes out as before: it does, its state differs, or only what is read from that state differs.
Repetition = Literal["same", "other state", "other rows"]


class RepeatReply(Struct):
    found: Repetition


class Reply(Struct):
    plays: list[PlayResult] | None = None
    end: int | None = None
    failure: Breakdown | None = None
    frames: list[Frame] | None = None
    # The built-in adapter sends its engine's own rows in place of frames, and says how to read them.
    native: msgspec.Raw = msgspec.Raw()
    rows: msgspec.Raw = msgspec.Raw()  # see `decode`
    trail: Json | None = None  # by which it can tell whether another build plays the same battle


def decode(line: bytes, reply_type: type[T]) -> T:
    """The built-in adapter's rows follow its reply after a zero byte, which spares a pass over megabytes of them."""
    end = line.find(0) if reply_type is Reply else -1  # or that of the line
    reply = msgspec.json.decode(memoryview(line)[:end], type=reply_type)
    if isinstance(reply, Reply) and end >= 0:
        reply.rows = msgspec.Raw(line[end + 1 : -1])
    return reply
