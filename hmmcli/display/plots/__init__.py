"""Plots. Only `--plot` imports this package, and with it matplotlib."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from hmmcli.display.tables import name
from hmmcli.errors import Notify, listed
from hmmcli.formats import files

BLUE, ORANGE, GREY = "#2b6cb0", "#dd6b20", "#a0aec0"
_FONT = "DejaVu Sans"


def label(text: str) -> str:
    return name(text, 16).plain


@contextmanager
def drawing(path: str, width: float, height: float, notify: Notify) -> Iterator[Figure]:
    style = {
        "font.family": _FONT,
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "svg.hashsalt": "hmmcli",
    }
    kind = files.split_extension(path)[1][1:]
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type,unused-ignore]
        warnings.simplefilter("ignore")  # such as one for each absent glyph
        figure = Figure((width, height), dpi=150, layout="constrained")
        yield figure
        texts = figure.findobj(Text)
        families, absent = _fonts_for(
            {char for text in texts for char in text.get_text() if char.isprintable()}
        )
        for text in texts:
            text.set_fontfamily(families)
        with files.replacing(path) as stream:
            figure.savefig(stream, format=kind, metadata=undated)
    if absent:
        notify(f"{path}: no installed font has {listed(sorted(absent), 4)}; try a Noto font")


def _fonts_for(wanted: set[str]) -> tuple[list[str], set[str]]:
    """The families that between them have these characters, and the characters that none has."""

    def lacking(font: FT2Font) -> set[str]:
        return {char for char in wanted if not font.get_char_index(ord(char))}

    families, wanted = [_FONT], lacking(FT2Font(font_manager.findfont(_FONT)))
    # matplotlib's own list of fonts is cached, and lacks any installed since.
    for path in sorted(
        font_manager.findSystemFonts() if wanted else (),
        key=lambda p: ("Sans" not in p, "Bold" in p, p),
    ):
        with suppress(OSError, RuntimeError):  # not every font can be opened, or scaled
            if len(left := lacking(font := FT2Font(path))) < len(wanted):
                font_manager.fontManager.addfont(path)
                families, wanted = [*families, font.family_name], left
        if not wanted:
            break
    return families, wanted
