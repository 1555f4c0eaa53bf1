"""Where a table has decimal commas, and a model wants numbers."""

from hmmcli.alphabets.numerals import DECIMAL, with_ambiguous_point
from hmmcli.data.sequences import Coded
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers.live.arrivals import Arrivals
from hmmcli.model import Model


class DecimalCommas:
    def __init__(self, model: Model) -> None:
        self._is_binned = [bool(channel.bins) for channel in model.channels]
        covariates = model.effects.covariates if model.effects else ()
        self._numeric = {each.column for each in covariates if not isinstance(each.reference, str)}
        self._points_are_decimal = False  # as one that cannot mark thousands has shown

    def with_points(self, events: Arrivals) -> Arrivals:
        """The channels must be in the model's order."""
        if len(events.channels) != len(self._is_binned):  # one column of steps, such as `a|b`
            channels = events.channels
        else:
            pairs = zip(events.channels, self._is_binned, strict=True)
            channels = [self._numbers(cells) if is_binned else cells for cells, is_binned in pairs]
        covariates = {
            name: self._numbers(cells) if name in self._numeric else cells
            for name, cells in events.covariates.items()
        }
        return events._replace(channels=channels, covariates=covariates)

    def _numbers(self, cells: Coded) -> Coded:
        with_point = [cell for cell in cells.names if "." in cell and DECIMAL.fullmatch(cell)]
        if with_point and not self._points_are_decimal:
            if example := with_ambiguous_point(with_point):
                problem = f"the point in {quoted(example)} could mark decimals or thousands"
                raise UserError(problem, "Write a decimal comma, or leave the point out.")
            self._points_are_decimal = True
        return cells.renamed(_with_point)


def _with_point(cell: str) -> str:
    numeral = cell.replace(",", ".")
    return numeral if DECIMAL.fullmatch(numeral) else cell
