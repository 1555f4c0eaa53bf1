"""A sequence's tables of α, β, γ and ξ, or of δ and ψ, for someone checking them by hand."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hmmcli import limits
from hmmcli.data.encoding import Encoded
from hmmcli.engine import textbook
from hmmcli.errors import UserError
from hmmcli.model.expansion import is_expanded


def working(
    encoded: Encoded, of_viterbi: bool
) -> Iterator[textbook.ForwardBackward | textbook.ViterbiTables]:
    """For each sequence."""
    batch = encoded.batch
    model = encoded.model
    if is_expanded(model):
        problem = (
            "--trace has a column for each state, but with a second order "
            "or a minimum stay what comes next depends on more than the state"
        )
        raise UserError(problem, "Use decode --posteriors.")
    limits.check_trace(int(batch.offsets[-1]), len(model.states), batch.source)
    whole = encoded.problem(jobs=1)
    tables_of = textbook.viterbi_tables if of_viterbi else textbook.forward_backward
    for at in range(len(batch)):
        alone = whole.sequences.select(np.array([at]))
        yield tables_of(replace(whole, sequences=alone))
