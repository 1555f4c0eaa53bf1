"""The options that say which sequences to read and how, and the reading itself."""

import os
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any
from unicodedata import normalize

import typer

from hmmcli import limits
from hmmcli.cli.options import Running
from hmmcli.display.progress import Bar, live
from hmmcli.encoding import Encoded, Encoder, Unknown
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers import Data, Inline, Parallel, read_many
from hmmcli.formats.readers.options import InputFormat, ReadOptions, plain_format
from hmmcli.sequences import Batch

_BATCH_CELLS = 1 << 23  # numbers that a batch's results may take

UnknownPolicy = Annotated[
    Unknown | None,
    typer.Option(
        help="What a token that the model lacks means. "
        "Default: the model's guess if it has one, otherwise an error."
    ),
]


def _input(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Input", **settings)


def _table(*names: str, metavar: str | None = "COLUMN", **settings: Any) -> Any:
    return typer.Option(*names, metavar=metavar, rich_help_panel="Tables and columns", **settings)


@dataclass
class Input:
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA", help="Sequence files, or - for standard input."),
    ] = None
    sequence: Annotated[
        list[str] | None,
        _input(
            "--sequence", "-s", metavar="TEXT", help="A sequence, in place of DATA. Repeatable."
        ),
    ] = None
    channel: Annotated[
        list[str] | None,
        _input(metavar="NAME=FILE", help="One channel's file, in place of DATA. Repeatable."),
    ] = None
    input_format: Annotated[
        InputFormat | None,
        _input(metavar="FORMAT", help=f"{', '.join(InputFormat)}. Default: by the extension."),
    ] = None
    encoding: Annotated[str, _input(metavar="NAME", help="Of DATA, such as gbk.")] = "utf-8"
    missing: Annotated[
        list[str] | None,
        _input(metavar="TOKEN", help="Stands for a missing observation. Repeatable."),
    ] = None
    labels: Annotated[
        str | None, _input(metavar="FILE.bed", help="The labels of FASTA records, as intervals.")
    ] = None
    bin_size: Annotated[
        int | None, _input(min=1, metavar="N", help="Bases in a chromhmm bin. Default: 200.")
    ] = None
    token_column: Annotated[
        list[str] | None,
        _table(help="The tokens' column, by name or number. Repeat it for several channels."),
    ] = None
    state_column: Annotated[str | None, _table(help="The labels' column.")] = None
    id_column: Annotated[str | None, _table(help="The ids' column in a table.")] = None
    columns: Annotated[
        str | None, _table(metavar="FIRST:LAST", help="The sequence's columns in a wide table.")
    ] = None
    time_column: Annotated[
        str | None, _table(help="Orders a long table's events, by numbers or ISO 8601 times.")
    ] = None
    weight_column: Annotated[str | None, _table(help="How many times each sequence counts.")] = None
    header: Annotated[
        bool | None,
        _table("--header/--no-header", metavar=None, help="Whether a table has one, if unclear."),
    ] = None

    def __post_init__(self) -> None:
        self.sources: list[Data] = [
            *([Inline(self.sequence)] if self.sequence else []),
            *(self.data or []),
        ]
        self._data_paths = self.data or []
        if self.channel:
            if self.sources:
                remedy = "Give every channel as --channel NAME=FILE."
                raise UserError("--channel is given in place of DATA and -s", remedy)
            parallel = _parallel(self.channel)
            self.sources, self._data_paths = [parallel], list(parallel.paths)
        # Every file that is read, so that none is taken for the output.
        self.paths = [*self._data_paths, *([self.labels] if self.labels else [])]
        self.missing_tokens = [normalize("NFC", token) for token in self.missing or ()]
        if not self.sources:
            raise UserError(
                "no sequences were given", 'Name a file, use - for standard input, or -s "a b c".'
            )
        if self.paths.count("-") > 1:
            raise UserError("standard input can be read only once", "Give - once.")

    def read_options(
        self,
        *,
        symbols: Iterable[str] = (),
        states: Iterable[str] = (),
        has_model: bool = False,
        reads_characters: bool = False,
        guesses: bool = False,
        channel_names: Iterable[str] = (),
        remembered: Mapping[str, tuple[str, ...]] | None = None,
        needs_labels: bool = False,
        partly_labelled: bool = False,
        keeps_text: bool = False,
        expects_new_tokens: bool = False,
        class_column: str | None = None,
    ) -> ReadOptions:
        states = frozenset(normalize("NFC", state) for state in states)
        return ReadOptions(
            input_format=self.input_format,
            encoding=self.encoding,
            token_column=tuple(self.token_column or ()),
            state_column=self.state_column,
            id_column=self.id_column,
            columns=self.columns,
            header=self.header,
            time_column=self.time_column,
            weight_column=self.weight_column,
            class_column=class_column,
            labels=self.labels,
            bin_size=self.bin_size,
            plain_format=plain_format(reads_characters, states, needs_labels, partly_labelled),
            among_several=len(self.sources) > 1,
            keeps_text=keeps_text,
            needs_labels=needs_labels,
            partly_labelled=partly_labelled,
            expects_new_tokens=expects_new_tokens,
            has_model=has_model,
            symbols=frozenset(normalize("NFC", symbol) for symbol in symbols),
            states=states,
            guesses=guesses,
            channel_names=tuple(channel_names),
            remembered=dict(remembered or {}),
        )

    def batches(
        self, options: ReadOptions, running: Running, label: str | None
    ) -> Generator[Batch, None, None]:
        """With a progress bar, if it has a label, that lasts until the last batch is dealt with."""
        regular = all(map(os.path.isfile, self._data_paths))
        bar = Bar(label or "", sum(map(os.path.getsize, self._data_paths)) if regular else None)
        with live(bar.render, bool(label) and not running.quiet):
            for batch in read_many(self.sources, options, bar.on_read):
                for note in batch.notes:
                    running.note(note)
                batch.notes.clear()
                yield batch
                bar.on_batch()


def _parallel(channels: list[str]) -> Parallel:
    paths: dict[str, str] = {}
    for channel in channels:
        name, _, path = channel.partition("=")
        if not name or not path:
            raise UserError(f"--channel cannot be {quoted(channel)}", "Write --channel NAME=FILE.")
        if name in paths:
            raise UserError(f"two channels are named {quoted(name)}", "Rename one.")
        paths[name] = path
    return Parallel(tuple(paths), tuple(paths.values()))


def encoded(
    batches: Iterator[Batch], encoder: Encoder, cells_a_token: int = 0
) -> Iterator[Encoded]:
    """In smaller batches where the results hold so many numbers for each token."""
    for batch in batches:
        if not cells_a_token:
            yield encoder.encode(batch)
            continue
        longest = int(batch.lengths.argmax())
        if int(batch.lengths[longest]) * cells_a_token > limits.TABLE_CELLS:
            problem = f"the options need over {limits.TABLE_CELLS:,} numbers for this sequence"
            raise UserError(
                problem, "Split it, or ask for less.", batch.where(batch.offsets[longest])
            )
        yield from map(encoder.encode, batch.split(_BATCH_CELLS // cells_a_token))
