"""The keys of a model file. Both formats' readers and writers loop over these.

A field is a plain value. A section holds some columns of one of the model's tables.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

from hmmcli import limits
from hmmcli.model import SECOND_ORDER, START, TRANSITIONS, WIDER, Key, Model, emissions_key

_BARE_MODEL = Model(states=(), state_tables={}, channels=())


class Form(Enum):
    UNIT = auto()  # `tokens` or `chars`
    NAMES = auto()
    LISTS_OF_NAMES = auto()
    TEXT_BY_NAME = auto()
    NAMES_BY_NAME = auto()
    STAY_BY_NAME = auto()


class Field(NamedTuple):
    name: str
    form: Form
    version: int  # the oldest format that has it
    example: str = ""  # for messages, where the form's own would not help
    is_preamble: bool = False  # YAML has it before the states
    attribute: str = ""  # of the model, if that is not its name

    @property
    def in_model(self) -> str:
        return self.attribute or self.name


FIELDS = (
    Field("unit", Form.UNIT, version=1, is_preamble=True, attribute="reads_characters"),
    Field("training", Form.TEXT_BY_NAME, version=1, is_preamble=True),
    Field("columns", Form.NAMES_BY_NAME, version=2, is_preamble=True),
    Field("min_stay", Form.STAY_BY_NAME, version=2, example="{island: 200}"),
    Field("fixed", Form.LISTS_OF_NAMES, version=2, example="[[start], [emissions, STATE]]"),
    Field("tied", Form.LISTS_OF_NAMES, version=2, example="[[STATE, STATE]]"),
    Field("mixed_words", Form.NAMES, version=2),
)


# A channel's own key, beside its symbols.
BIN_EDGES = "bin_edges"
VERSION_WITH_BINS = 3

# In YAML, a map from part to column to a reference, and β as a slope or for each other category.
EFFECTS = "effects"
REFERENCE = "reference"
SLOPE = "slope"
CATEGORIES = "categories"
# A `.npz` file has the names under `EFFECTS`, and the numbers in these arrays.
EFFECTS_REFERENCES = "effects_references"
EFFECTS_BETAS = {"start": "effects_start", "transitions": "effects_transitions"}
VERSION_WITH_EFFECTS = 3


def fields_of(model: Model) -> dict[Field, Any]:
    """The values that a file must give, since they are not the defaults."""
    return {
        field: getattr(model, field.in_model)
        for field in FIELDS
        if getattr(model, field.in_model) != getattr(_BARE_MODEL, field.in_model)
    }


class Kind(Enum):
    """What some columns of a table, or an axis of a section, range over."""

    STATE = "state"
    END = "end"
    SYMBOL = "symbol"
    CLASS = "class"


class Section(NamedTuple):
    name: str
    table: Key
    columns: Kind
    version: int  # the oldest format that has it
    is_needed: bool = False  # by every model

    @property
    def is_main(self) -> bool:
        """A table's first section, which also holds any back-off weights."""
        return self.columns in (Kind.STATE, Kind.SYMBOL)

    @property
    def axes(self) -> tuple[Kind, ...]:
        """As a file nests them, outermost first."""
        if not self.table.is_by_state:
            return (self.columns,)
        earlier = Kind.STATE if self.table.is_over_states else Kind.SYMBOL
        row = (earlier,) * self.table.depth + (Kind.STATE,)
        if self.columns is Kind.END:
            return row
        if self.columns is Kind.CLASS:
            return (Kind.CLASS, *row)
        return (*row, self.columns)


STATE_SECTIONS = (
    Section("start", START, Kind.STATE, version=1, is_needed=True),
    Section("transitions", TRANSITIONS, Kind.STATE, version=1, is_needed=True),
    Section("wider", WIDER, Kind.STATE, version=2),
    Section("end", TRANSITIONS, Kind.END, version=1),
    Section("second_order", SECOND_ORDER, Kind.STATE, version=2),
    Section("second_order_end", SECOND_ORDER, Kind.END, version=2),
)
_CONTEXT_NAMES = ("after", *(f"after{depth}" for depth in range(2, limits.CONTEXT + 1)))


def channel_sections(channel: int) -> tuple[Section, ...]:
    return (
        Section("emissions", emissions_key(channel), Kind.SYMBOL, version=1, is_needed=True),
        Section("unknown", emissions_key(channel), Kind.CLASS, version=1),
        *(
            Section(name, emissions_key(channel, depth), Kind.SYMBOL, version=2)
            for depth, name in enumerate(_CONTEXT_NAMES, 1)
        ),
    )
