"""The options that say which sequences to read and how, and the reading itself."""

import os
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import typer

from hmmcli.cli.options import Runtime, named_values, option
from hmmcli.data.sequences import Batch
from hmmcli.display.progress import Bar, live
from hmmcli.errors import UserError
from hmmcli.formats.readers import Data, Inline, Parallel, read_many
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.formats.reading import for_model
from hmmcli.model import Model

BATCH_CELLS = 1 << 23  # numbers that a batch's results may take

_input = partial(option, "Input")
table_option = partial(option, "Tables and columns", metavar="COLUMN")

UnknownPolicy = Annotated[
    Literal["error", "missing", "impossible"] | None,
    _input(
        help="What a token that the model lacks means. Default: "
        "the model's guess if it has one, otherwise an error."
    ),
]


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
        table_option(help="The tokens' column, by name or number. Repeat it for several channels."),
    ] = None
    state_column: Annotated[str | None, table_option(help="The labels' column.")] = None
    id_column: Annotated[str | None, table_option(help="The ids' column in a table.")] = None
    columns: Annotated[
        str | None,
        table_option(metavar="FIRST:LAST", help="The sequence's columns in a wide table."),
    ] = None
    time_column: Annotated[
        str | None, table_option(help="Orders a long table's events, by numbers or ISO 8601 times.")
    ] = None
    weight_column: Annotated[
        str | None, table_option(help="How many times each sequence counts.")
    ] = None
    header: Annotated[
        bool | None,
        table_option(
            "--header/--no-header", metavar=None, help="Whether a table has one, if unclear."
        ),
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
            paths = named_values("--channel", self.channel, "FILE")
            parallel = Parallel(tuple(paths), tuple(paths.values()))
            self.sources, self._data_paths = [parallel], list(parallel.paths)
        # Every file that is read, so that none is taken for the output.
        self.paths = [*self._data_paths, *([self.labels] if self.labels else [])]
        self.missing_tokens = tuple(self.missing or ())
        self.is_live = not all(map(os.path.isfile, self._data_paths))  # a pipe may keep us waiting
        if not self.sources:
            raise UserError(
                "no sequences were given", 'Name a file, use - for standard input, or -s "a b c".'
            )
        if self.paths.count("-") > 1:
            raise UserError("standard input can be read only once", "Give - once.")

    def read_options(
        self, model: Model | None, symbols: Iterable[str] = (), **wanted: Any
    ) -> ReadOptions:
        """`wanted` are further fields of `ReadOptions`."""
        same = (
            "input_format",
            "encoding",
            "state_column",
            "id_column",
            "columns",
            "header",
            "time_column",
            "weight_column",
            "labels",
            "bin_size",
        )
        options = ReadOptions(
            **{name: getattr(self, name) for name in same},
            token_column=tuple(self.token_column or ()),
            among_several=len(self.sources) > 1,
            **wanted,
        )
        return for_model(options, model, symbols)

    def batches(
        self, options: ReadOptions, runtime: Runtime, label: str | None, cells_a_token: int = 0
    ) -> Generator[Batch, None, None]:
        """With a progress bar, if it has a label, that lasts until the last batch is dealt with.

        Where the results hold so many numbers for each token, the batches are smaller.
        """
        bar = Bar(
            label or "", None if self.is_live else sum(map(os.path.getsize, self._data_paths))
        )
        tokens = 0
        with live(bar.render, bool(label) and not runtime.quiet):
            for batch in read_many(self.sources, options, bar.on_read):
                for note in batch.notes:
                    runtime.note(note)
                batch.notes.clear()
                batch.tokens_before = tokens
                tokens += int(batch.offsets[-1])
                is_large = batch.offsets[-1] * cells_a_token > BATCH_CELLS and len(batch) > 1
                yield from batch.split(BATCH_CELLS // cells_a_token) if is_large else [batch]
                bar.on_batch()
