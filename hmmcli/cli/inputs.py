"""The options that say which sequences to read and how, and the reading itself."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import typer

from hmmcli.cli.options import Runtime, named_values, option
from hmmcli.data.sequences import Batch
from hmmcli.display.progress import Bar, live
from hmmcli.errors import UserError
from hmmcli.formats.readers import Inline, Parallel, Readable, read_many
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.formats.reading import for_model
from hmmcli.model import Model

BATCH_CELLS = 1 << 23  # numbers that a batch's results may take

_input_option = partial(option, "Input")
_table_option = partial(option, "Tables and columns", metavar="COLUMN")

UnknownPolicy = Annotated[
    Literal["error", "missing", "impossible"] | None,
    _input_option(
        help="What a token that the model lacks means. Default: "
        "the model's guess if it has one, otherwise an error."
    ),
]


@dataclass
class Input:
    is_required: ClassVar[bool] = True

    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA", help="Sequence files, or - for standard input."),
    ] = None
    sequence: Annotated[
        list[str] | None,
        _input_option(
            "--sequence", "-s", metavar="TEXT", help="A sequence, in place of DATA. Repeatable."
        ),
    ] = None
    channel: Annotated[
        list[str] | None,
        _input_option(
            metavar="NAME=FILE", help="One channel's file, in place of DATA. Repeatable."
        ),
    ] = None
    input_format: Annotated[
        InputFormat | None,
        _input_option(
            metavar="FORMAT", help=f"{', '.join(InputFormat)}. Default: by the extension."
        ),
    ] = None
    encoding: Annotated[str, _input_option(metavar="NAME", help="Of DATA, such as gbk.")] = "utf-8"
    missing: Annotated[
        list[str] | None,
        _input_option(metavar="TOKEN", help="Stands for a missing observation. Repeatable."),
    ] = None
    labels: Annotated[
        str | None,
        _input_option(metavar="FILE.bed", help="The labels of FASTA records, as intervals."),
    ] = None
    label_separator: Annotated[
        str | None,
        _input_option(metavar="C", help="Between a token and its label in tagged text. Default: /"),
    ] = None
    bin_size: Annotated[
        int | None, _input_option(min=1, metavar="N", help="Bases in a chromhmm bin. Default: 200.")
    ] = None
    token_column: Annotated[
        list[str] | None,
        _table_option(
            help="The tokens' column, by name or number. Repeat it for several channels."
        ),
    ] = None
    state_column: Annotated[str | None, _table_option(help="The labels' column.")] = None
    id_column: Annotated[
        list[str] | None,
        _table_option(help="The ids' column in a table. Repeat it to join several."),
    ] = None
    columns: Annotated[
        str | None,
        _table_option(
            metavar="COLUMNS", help="The sequence's columns in a wide table: FIRST:LAST, or A,B,C."
        ),
    ] = None
    time_column: Annotated[
        list[str] | None,
        _table_option(
            help="Orders a long table's events, by numbers or ISO 8601 times. "
            "Repeat it to break ties."
        ),
    ] = None
    weight_column: Annotated[
        str | None, _table_option(help="How many times each sequence counts.")
    ] = None
    header: Annotated[
        bool | None,
        _table_option(
            "--header/--no-header", metavar=None, help="Whether a table has one, if unclear."
        ),
    ] = None

    def __post_init__(self) -> None:
        self._data_paths = self.data or []
        self.sources: list[Readable] = list(self._data_paths)
        if self.sequence:
            self.sources.insert(0, Inline(self.sequence))
        if self.channel:
            self._take_channels(self.channel)
        # Every file that is read, so that none is taken for the output.
        self.paths = list(self._data_paths)
        if self.labels:
            self.paths.append(self.labels)
        self.missing_tokens = tuple(self.missing or ())
        self.is_live = not all(map(os.path.isfile, self._data_paths))  # a pipe may keep us waiting
        if self.is_required and not self.sources:
            raise UserError(
                "no sequences were given", 'Name a file, use - for standard input, or -s "a b c".'
            )
        if self.paths.count("-") > 1:
            raise UserError("standard input can be read only once", "Give - once.")

    def _take_channels(self, channels: list[str]) -> None:
        if self.sources:
            remedy = "Give every channel as --channel NAME=FILE."
            raise UserError("--channel is given in place of DATA and -s", remedy)
        path_of = named_values("--channel", channels, "FILE")
        self.sources = [Parallel(tuple(path_of), tuple(path_of.values()))]
        self._data_paths = list(path_of.values())

    def read_options(
        self, model: Model | None, symbols: Iterable[str] = (), **needs: Any
    ) -> ReadOptions:
        """`needs` are further fields of `ReadOptions`."""
        options = ReadOptions(
            input_format=self.input_format,
            encoding=self.encoding,
            state_column=self.state_column,
            id_column=tuple(self.id_column or ()),
            columns=self.columns,
            header=self.header,
            time_column=tuple(self.time_column or ()),
            weight_column=self.weight_column,
            labels=self.labels,
            label_separator=self.label_separator,
            bin_size=self.bin_size,
            token_column=tuple(self.token_column or ()),
            among_several=len(self.sources) > 1,
            **needs,
        )
        return for_model(options, model, symbols)

    def batches(
        self, options: ReadOptions, runtime: Runtime, label: str | None, cells_a_token: int = 0
    ) -> Generator[Batch, None, None]:
        """With a progress bar, if it has a label, that lasts until the last batch is dealt with.

        Where the results hold so many numbers for each token, the batches are smaller.
        """
        total_bytes = None if self.is_live else sum(map(os.path.getsize, self._data_paths))
        bar = Bar(label or "", total_bytes)
        tokens_read = 0
        with live(bar.render, enabled=label is not None and not runtime.quiet):
            for batch in read_many(self.sources, options, bar.on_read):
                for note in batch.notes:
                    runtime.note(note)
                batch.notes.clear()
                tokens = int(batch.offsets[-1])
                batch.tokens_before = tokens_read
                tokens_read += tokens
                if tokens * cells_a_token > BATCH_CELLS and len(batch) > 1:
                    yield from batch.split(BATCH_CELLS // cells_a_token)
                else:
                    yield batch
                bar.on_batch()
