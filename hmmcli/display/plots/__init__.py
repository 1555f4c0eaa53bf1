"""Plots. Only `--plot` and `plot` import this package, and with it matplotlib."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from hmmcli.display.tables import name
from hmmcli.errors import Notify, listed
from hmmcli.formats import files

BLUE = "#2b6cb0"
ORANGE = "#dd6b20"
GREY = "#a0aec0"
_FONT = "DejaVu Sans"
_LONGEST_LABEL = 16
_FILE_DPI = 150
_NOTEBOOK_DPI = 100
_STYLE = {
    "font.family": _FONT,
    "font.size": 9,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "svg.hashsalt": "hmmcli",
}
# So that the same plot is the same file.
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def label(text: str) -> str:
    return name(text, most=_LONGEST_LABEL).plain


class NotebookFigure(Figure):
    """Shows itself in a notebook. pyplot does not know of it, and so never shows it again."""

    def _repr_png_(self) -> bytes:
        stream = BytesIO()
        with _styled():
            self.savefig(stream, format="png", dpi=_NOTEBOOK_DPI)
        return stream.getvalue()


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type,unused-ignore]
        warnings.simplefilter("ignore")  # such as one for each absent glyph
        yield


@contextmanager
def drawing(width: float, height: float, notify: Notify) -> Iterator[Figure]:
    """A figure of so many inches, whose texts get their fonts when the block ends."""
    with _styled():
        figure = NotebookFigure((width, height), dpi=_FILE_DPI, layout="constrained")
        yield figure
        texts = figure.findobj(Text)
        characters = {char for text in texts for char in text.get_text() if char.isprintable()}
        families, absent = _fonts_for(characters)
        for text in texts:
            text.set_fontfamily(families)
    if absent:
        lacking = listed(sorted(absent), most=4)
        notify(f"no installed font has {lacking} for the plot; try a Noto font")


def save_figure(figure: Figure, path: str) -> None:
    kind = files.split_extension(path)[1].removeprefix(".")
    with _styled(), files.replacing(path) as stream:
        figure.savefig(stream, format=kind, metadata=_UNDATED.get(kind))


def _fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """The families that between them have these characters, and the characters that none has."""
    families = [_FONT]
    absent = _absent_from(FT2Font(font_manager.findfont(_FONT)), characters)
    if not absent:
        return families, absent
    # matplotlib's own list of fonts is cached, and lacks any installed since.
    for path in sorted(font_manager.findSystemFonts(), key=_plain_sans_first):
        with suppress(OSError, RuntimeError):  # not every font can be opened, or scaled
            font = FT2Font(path)
            still_absent = _absent_from(font, absent)
            if still_absent != absent:
                if all(known.fname != path for known in font_manager.fontManager.ttflist):
                    font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                absent = still_absent
        if not absent:
            break
    return families, absent


def _absent_from(font: FT2Font, characters: set[str]) -> set[str]:
    return {char for char in characters if not font.get_char_index(ord(char))}


def _plain_sans_first(path: str) -> tuple[bool, bool, str]:
    return "Sans" not in path, "Bold" in path, path
