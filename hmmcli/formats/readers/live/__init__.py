"""Events in the order of their arrival, a run at a time, from input that may never end.

`lines` reads the text. `tables` and `plain` each make a parser from its first lines, by the rules
of the other readers. A line that the parser refuses is passed to `skip`, and the rest go on.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from hmmcli.errors import Notify, UserError
from hmmcli.formats.readers import Inline, check_options, source_of, stated_format
from hmmcli.formats.readers.live import plain, tables
from hmmcli.formats.readers.live.arrivals import Arrivals, Lines, Opened, Skip, each_part
from hmmcli.formats.readers.live.lines import Patience, read_lines
from hmmcli.formats.readers.options import InputFormat, ReadOptions
from hmmcli.formats.readers.source import Source

# Given the first lines, and whether they are all, makes a parser or waits for more.
Opener = Callable[[Source, Lines, bool], Opened | None]

_OPENERS: dict[str, Opener] = {
    InputFormat.CSV: tables.open_csv,
    InputFormat.JSONL: tables.open_jsonl,
    InputFormat.TOKENS: plain.open_text,
    InputFormat.CHARS: plain.open_text,
}
EVENT_FORMATS = tuple(_OPENERS)


def read_arrivals(
    data: str | Inline, options: ReadOptions, *, skip: Skip, note: Notify, patience: Patience
) -> Iterator[Arrivals | None]:
    """None follows each read, and each silence as long as `patience`: nothing more has come."""
    source = source_of(data, options, on_read=None, is_channel=False)
    input_format = stated_format(data, options) or options.plain_format
    if input_format not in _OPENERS:
        remedy = f"Use --input-format {', '.join(_OPENERS)}; or evaluate --per-token."
        raise UserError(f"{input_format} input cannot be read as events", remedy, source.name)
    check_options(source, input_format)
    if isinstance(data, Inline):
        texts = "".join(source.chunks).split("\n")
        runs = iter([Lines(range(1, len(texts) + 1), texts)])
    else:
        runs = read_lines(data, options.encoding, skip=skip, patience=patience)

    opened = _open(runs, partial(_OPENERS[input_format], source))
    if opened is None:
        raise UserError("there are no events here", "Check what made the file.", source.name)
    for text in opened.notes:
        note(text)
    for lines in chain([opened.body], runs):
        yield from each_part(opened.parse, lines, skip)
        yield None


def _open(runs: Iterator[Lines], opener: Callable[[Lines, bool], Opened | None]) -> Opened | None:
    """From as few lines as will do."""
    held = Lines([], [])
    for run in runs:
        if held.texts or any(map(str.strip, run.texts)):
            held = Lines([*held.numbers, *run.numbers], held.texts + run.texts)
            if opened := opener(held, False):
                return opened
    return opener(held, True) if held.texts else None
