"""Options that Python functions and commands share, declared without the command line's library."""

from collections.abc import Collection
from typing import Annotated, Any, NamedTuple

from hmmcli import limits


class Option(NamedTuple):
    """Annotates a field or a parameter that is also a command's option, under the same name."""

    help: str
    heading: str | None = None  # in the command's help
    metavar: str | None = None
    least: int | None = None
    most: int | None = None
    typed_as: Any = None  # its type on the command line, where that is not its type in Python


Seed = Annotated[
    int, Option("Seed of the random numbers.", heading="Running", metavar="N", least=0)
]
UseLabels = Annotated[
    bool,
    Option("A label in DATA fixes its token's state. _ leaves it free, and A|B allows either."),
]
AsIs = Annotated[
    bool, Option("Learn even from ids, measurements or sequences of one token.", heading="Input")
]
End = Annotated[bool, Option("Learn each state's probability of ending too.", heading="Model")]
Context = Annotated[
    int | None,
    Option(
        "A symbol depends on the K before it too.",
        heading="Model",
        metavar="K",
        least=0,
        most=limits.CONTEXT,
    ),
]
Order = Annotated[
    int | None,
    Option(
        "With 2, a state depends on the two before it.",
        heading="Model",
        metavar="1|2",
        least=1,
        most=2,
    ),
]
BINS_OPTION = Option(
    "Make symbols of numbers: N bins of equal counts, or these edges. "
    "COLUMN=… is for one channel. Repeatable.",
    heading="Model",
    metavar="N|A,B,C",
    typed_as=list[str] | None,
)
Symbols = Annotated[
    Collection[str],
    Option(
        "Symbols to include though the data lacks them. Repeatable.",
        heading="Model",
        metavar="A,B",
        typed_as=list[str],
    ),
]
