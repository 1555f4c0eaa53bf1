"""The stated limits. Each is set well above real use; docs/formats.md lists them."""

from hmmcli.errors import UserError

STATES = 100_000
DENSE_STATES = 4096  # with a full matrix of transitions
MODEL_NUMBERS = 200_000_000
SECOND_ORDER_STATES = 256
MINIMUM_STAYS = 100_000  # added up over a model's states
CONTEXT = 16
YAML_CHARACTERS = 256_000_000
YAML_DEPTH = 32
YAML_ALIASED_VALUES = 5_000_000
RECORD_CHARACTERS = 1_000_000_000  # one line, sentence or FASTA record
DIRECT_PATHS = 10_000_000
TRACE_CELLS = 20_000  # tokens × states²
FIT_SYMBOLS = 1000  # in a channel whose fit is checked, which has a row for each pair of them
FIT_POSITIONS = 1000  # later tokens are checked only as pairs
TOP_PATHS = 10_000
TABLE_CELLS = 500_000_000  # tokens × (states or paths), for options that keep them all
SAMPLE_LENGTH = 100_000_000
PHRASE_CHARACTERS = 1000  # in a dictionary; matching takes a pass for each token of a phrase
CATEGORIES = 200  # of one covariate
RESTARTS = 10_000
RESAMPLES = 100_000
PARAMETERS_WITH_ERRORS = 2000  # each takes two passes over the data, and a row of a square matrix
BINS = 10_000  # that training makes for one channel
OPEN_IDS = 1_000_000  # of a filter
EVENT_LINE_CHARACTERS = 10_000_000  # a longer line is skipped by `filter`
WINDOW = 1_000_000  # tokens that a filter averages


def check_model_size(states: int, symbols: int, where: str = "", is_dense: bool = True) -> None:
    most = DENSE_STATES if is_dense else STATES
    if states > most:
        kind = " for a full matrix of transitions" if is_dense else ""
        problem = f"{states:,} states are more than the limit of {most:,}{kind}"
        raise UserError(problem, "Use fewer states.", where)
    numbers_a_state = symbols + states if is_dense else symbols
    if states * numbers_a_state > MODEL_NUMBERS:
        problem = f"{states:,} states and {symbols:,} symbols need more than the limit of"
        remedy = "Use fewer states, or merge rare symbols."
        raise UserError(f"{problem} {MODEL_NUMBERS:,} probabilities", remedy, where)


def check_second_order(states: int, where: str = "") -> None:
    if states > SECOND_ORDER_STATES:
        problem = f"a second-order model may have {SECOND_ORDER_STATES} states, not {states:,}"
        raise UserError(problem, "Merge some states, or use --order 1.", where)


def check_context(depth: int, outcomes: int, where: str = "") -> None:
    """A context and the symbol after it are held as one 64-bit number."""
    if depth > CONTEXT or (outcomes + 1) ** (depth + 1) >= 2**63:
        problem = f"a context of {depth} among {outcomes:,} symbols is too large to hold"
        raise UserError(problem, "Use a shorter context.", where)


def check_numbers(count: int, what: str, remedy: str, where: str = "") -> None:
    if count > MODEL_NUMBERS:
        problem = f"{what} needs {count:,} numbers, more than the limit of {MODEL_NUMBERS:,}"
        raise UserError(problem, remedy, where)


def most_open_ids(numbers_an_id: int) -> int:
    return min(OPEN_IDS, MODEL_NUMBERS // numbers_an_id)


def check_open_ids(count: int, most: int) -> None:
    if count > most:
        problem = f"{count:,} open ids are more than the limit of {most:,}"
        if most < OPEN_IDS:
            problem += " for this model and window"
        raise UserError(problem, "End the ids that are over.")


def check_parameters_with_errors(count: int) -> None:
    if count > PARAMETERS_WITH_ERRORS:
        problem = f"standard errors take up to {PARAMETERS_WITH_ERRORS:,} free parameters"
        remedy = "Fix or tie some entries, or leave out the data to list the estimates alone."
        raise UserError(f"{problem}, and this model has {count:,}", remedy)


def check_fit_size(states: int, symbols: int) -> None:
    if symbols > FIT_SYMBOLS:
        problem = f"a check of fit takes up to {FIT_SYMBOLS:,} symbols, and this has {symbols:,}"
        raise UserError(problem, "Merge rare symbols, or compare models with evaluate.")
    if states > DENSE_STATES:
        problem = f"a check of fit takes up to {DENSE_STATES:,} states, and this has {states:,}"
        raise UserError(problem, "Use fewer states, or compare models with evaluate.")


def check_trace(tokens: int, states: int, where: str = "") -> None:
    cells = tokens * states**2
    if cells > TRACE_CELLS:
        problem = f"--trace takes up to {TRACE_CELLS:,} tokens × states², and this has {cells:,}"
        raise UserError(problem, "Trace less, or use decode --posteriors.", where)
