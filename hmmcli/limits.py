"""The stated limits. Each is set well above real use; docs/formats.md lists them."""

from hmmcli.errors import UserError

STATES = 4096
MODEL_NUMBERS = 200_000_000
YAML_CHARACTERS = 256_000_000
YAML_DEPTH = 16
YAML_ALIASED_VALUES = 5_000_000
RECORD_CHARACTERS = 1_000_000_000  # one line, sentence or FASTA record
DIRECT_PATHS = 10_000_000
TRACE_CELLS = 20_000  # tokens × states² of one sequence
TOP_PATHS = 10_000
TABLE_CELLS = 500_000_000  # tokens × (states or paths), for options that keep them all
SAMPLE_LENGTH = 100_000_000
RESTARTS = 10_000


def check_model_size(states: int, symbols: int, where: str = "") -> None:
    if states > STATES:
        problem = f"{states:,} states are more than the limit of {STATES:,}"
        raise UserError(problem, "Use fewer states.", where)
    if states * (states + symbols) > MODEL_NUMBERS:
        problem = f"{states:,} states and {symbols:,} symbols need more than the limit of"
        remedy = "Use fewer states, or merge rare symbols."
        raise UserError(f"{problem} {MODEL_NUMBERS:,} probabilities", remedy, where)
