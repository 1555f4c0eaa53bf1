"""The options that say which sequences to read and how, and the reading itself."""

import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Annotated
from unicodedata import normalize

import typer

from hmmcli import limits
from hmmcli.cli.options import Running
from hmmcli.display.progress import Bar, live
from hmmcli.encoding import Encoded, Encoder, Unknown
from hmmcli.errors import UserError
from hmmcli.formats.readers import Data, Inline, read
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.model import Model
from hmmcli.sequences import WORD_STATES, Batch

_BATCH_CELLS = 1 << 23  # numbers that a batch's results may take

UnknownPolicy = Annotated[
    Unknown | None,
    typer.Option(
        help="What a token that the model lacks means. "
        "Default: the model's guess if it has one, otherwise an error."
    ),
]


def _column(help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=help_text)
    return option


@dataclass
class Input:
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="DATA", help="Sequence files, or - for standard input."),
    ] = None
    sequence: Annotated[
        list[str] | None,
        typer.Option(
            "--sequence", "-s", metavar="TEXT", help="A sequence, in place of DATA. Repeatable."
        ),
    ] = None
    input_format: Annotated[
        InputFormat | None,
        typer.Option(
            metavar="FORMAT", help=f"{', '.join(InputFormat)}. Default: by the extension."
        ),
    ] = None
    encoding: Annotated[str, typer.Option(metavar="NAME", help="Of DATA, such as gbk.")] = "utf-8"
    token_column: Annotated[str | None, _column("The tokens' column, by name or number.")] = None
    state_column: Annotated[str | None, _column("The labels' column.")] = None
    id_column: Annotated[str | None, _column("The ids' column in a table.")] = None
    columns: Annotated[
        str | None,
        typer.Option(metavar="FIRST:LAST", help="The sequence's columns in a wide table."),
    ] = None
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether a table has one, if unclear."),
    ] = None
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="TOKEN", help="Stands for a missing observation. Repeatable."),
    ] = None

    def __post_init__(self) -> None:
        self.paths = self.data or []
        self.sources: list[Data] = [
            *([Inline(self.sequence)] if self.sequence else []),
            *self.paths,
        ]
        self.missing_tokens = [normalize("NFC", token) for token in self.missing or ()]
        if not self.sources:
            raise UserError(
                "no sequences were given", 'Name a file, use - for standard input, or -s "a b c".'
            )
        if self.paths.count("-") > 1:
            raise UserError("standard input can be read only once", "Give - once.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UserError(
                f"unknown encoding {self.encoding!r}", "Try utf-8, gbk, utf-16 or cp1252."
            ) from None

    def read_options(self, model: Model | None, needs_labels: bool = False) -> ReadOptions:
        plain = InputFormat.TAGGED if needs_labels else InputFormat.TOKENS
        if model and model.reads_characters and not needs_labels:
            plain = InputFormat.CHARS
        elif model and model.reads_characters and set(model.states) <= set(WORD_STATES):
            plain = InputFormat.SEGMENTED
        return ReadOptions(
            format=self.input_format,
            plain_format=plain,
            encoding=self.encoding,
            needs_labels=needs_labels,
            among_several=len(self.sources) > 1,
            token_column=self.token_column,
            state_column=self.state_column,
            id_column=self.id_column,
            columns=self.columns,
            header=self.header,
            known_symbols=model.symbols if model else (),
        )

    def batches(
        self, options: ReadOptions, running: Running, label: str | None
    ) -> Generator[Batch, None, None]:
        """With a progress bar, if it has a label, that lasts until the last batch is dealt with."""
        regular = all(map(os.path.isfile, self.paths))
        bar = Bar(label or "", sum(map(os.path.getsize, self.paths)) if regular else None)
        with live(bar.render, bool(label) and not running.quiet):
            for source in self.sources:
                for batch in read(source, options, bar.on_read):
                    for note in batch.notes:
                        running.note(note)
                    batch.notes.clear()
                    yield batch
                    bar.on_batch()
                    for note in batch.notes:  # from checking it against the model
                        running.note(note)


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
