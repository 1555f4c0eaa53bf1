"""What a reader is told: by the user, by the command and by the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from shlex import quote

from hmmcli.data.sequences import UNLABELLED
from hmmcli.errors import UserError, listed

# The options that name columns other than the tokens'.
ROLES = ("id_column", "state_column", "time_column", "weight_column", "class_column")
# Those that hold a tuple of columns. The rest hold one value.
REPEATABLE = ("token_column", "id_column", "time_column")


class InputFormat(StrEnum):
    TOKENS = "tokens"
    TEXT = "text"
    CHARS = "chars"
    TAGGED = "tagged"
    COLUMNS = "columns"
    CONLLU = "conllu"
    SEGMENTED = "segmented"
    FASTA = "fasta"
    CSV = "csv"
    JSONL = "jsonl"
    CHROMHMM = "chromhmm"


@dataclass(frozen=True)
class ReadOptions:
    # The user's options.
    input_format: InputFormat | None = None
    encoding: str = "utf-8"
    token_column: tuple[str, ...] = ()
    state_column: str | None = None
    id_column: tuple[str, ...] = ()
    columns: str | None = None  # FIRST:LAST, or a list written as a row of CSV
    header: bool | None = None
    time_column: tuple[str, ...] = ()
    weight_column: str | None = None
    class_column: str | None = None
    labels: str | None = None  # a BED file
    bin_size: int | None = None
    label_separator: str | None = None
    # What the caller wants.
    plain_format: InputFormat = InputFormat.TOKENS  # where neither option nor extension says
    covariates: tuple[str, ...] = ()  # their columns, which may have another role too
    folder: str = ""  # where relative paths start, for a worker on another machine
    among_several: bool = False  # the command has other inputs too
    for_training: bool = False  # nothing is answered until all is read, and checked
    keeps_text: bool = False  # for an output that repeats the input
    needs_labels: bool = False
    partly_labelled: bool = False  # labels are read, but a token or a file may lack them
    expects_new_tokens: bool = False  # so a first row of them need not be a header
    # What the caller knows of the model.
    has_model: bool = False
    symbols: frozenset[str] = frozenset()
    states: frozenset[str] = frozenset()
    guesses: bool = False  # it has spelling classes for unknown tokens
    channel_names: tuple[str, ...] = ()
    remembered: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # column options

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            problem = f"unknown encoding {self.encoding!r}"
            raise UserError(problem, "Try utf-8, gbk, utf-16 or cp1252.") from None
        for option in REPEATABLE:
            specs = self.values_of(option)
            if len(set(specs)) < len(specs):
                problem = f"{flag(option)} repeats a column: {listed(specs)}"
                raise UserError(problem, "Give each column once.")
        if self.bin_size is not None and self.bin_size < 1:
            raise UserError(f"--bin-size cannot be {self.bin_size}", "Give the bases in a bin.")
        if len(self.separator) != 1 or self.separator.isspace():
            problem = f"--label-separator cannot be {self.separator!r}"
            raise UserError(problem, "Give one character that is not a space.")

    @property
    def separator(self) -> str:
        """What stands between a token and its label in tagged text."""
        return "/" if self.label_separator is None else self.label_separator

    def split_label(self, pair: str) -> tuple[str, str]:
        """A token and its label. The token is empty if there is no separator."""
        no_label = self.separator + UNLABELLED
        if pair.endswith(no_label):  # which may be two underscores
            return pair.removesuffix(no_label), UNLABELLED
        token, _, label = pair.rpartition(self.separator)
        return token, label

    def gives(self, option: str) -> bool:
        """Whether one of the user's options has a value."""
        return getattr(self, option) not in (None, ())

    def values_of(self, option: str) -> tuple[str, ...]:
        """What the user gave for a column option, whether or not it is `REPEATABLE`."""
        if not self.gives(option):
            return ()
        value = getattr(self, option)
        return value if option in REPEATABLE else (value,)

    @property
    def reads_labels(self) -> bool:
        return self.needs_labels or self.partly_labelled

    @property
    def requires_labels(self) -> bool:
        return self.needs_labels and not self.partly_labelled

    @property
    def may_be_raw(self) -> bool:
        """Whether the options for labels may be meant for other files than this one."""
        return self.partly_labelled and self.among_several

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The names or numbers of the columns that were given for each of the `ROLES`."""
        return {role: self.values_of(role) for role in ROLES if self.gives(role)}

    @property
    def column_specs(self) -> list[str]:
        """The name or number of each column that was given for the tokens or for a role."""
        return [spec for option in ("token_column", *ROLES) for spec in self.values_of(option)]

    @property
    def named_channels(self) -> tuple[str, ...]:
        """Several token columns name the channels. A single channel has no name."""
        return self.token_column if len(self.token_column) > 1 else ()


def is_position(spec: str, width: int) -> bool:
    """Whether an option's value is the number of one of so many columns, counted from 1."""
    return spec.isdecimal() and 0 < float(spec) <= width  # `int` refuses very long numerals


def option_value(option: str, specs: tuple[str, ...]) -> tuple[str, ...] | str | None:
    """The columns as `ReadOptions` holds them for this option."""
    if option in REPEATABLE:
        return specs
    return specs[0] if specs else None


def flags(option: str, specs: tuple[str, ...]) -> str:
    """An option as it is typed, once for each column."""
    return " ".join(flag(option, spec) for spec in specs)


def flag(option: str, value: str | None = None) -> str:
    """An option as it is typed in a shell."""
    name = "--" + option.replace("_", "-")
    return name if value is None else f"{name} {quote(value)}"
