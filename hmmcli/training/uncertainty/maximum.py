"""Whether a model is at a maximum for some data, and exactly where that maximum is."""

from hmmcli.errors import UserError
from hmmcli.training.em.baum_welch import Rules, Run, Start
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.updates import Point, Updates

_FINE_TOLERANCE = 1e-13  # a token: near what rounding can tell
_MOST_UPDATES = 500
# What EM may still gain, in log-likelihood. One standard error from the top, that is 0.5.
_SLACK = 0.05
# Where EM crawls, training stops further from the top, and the more so the more data there is.
_CRAWL = 1e-7  # gained a token by one update: ten times what train-em stops at
_SLACK_IF_CRAWLING = 2.0
_SLACK_A_TOKEN_IF_CRAWLING = 1e-5


def not_a_maximum(evidence: str) -> UserError:
    return UserError(
        f"the model is not at a maximum for this data: {evidence}",
        "Give the data that it was fitted to, with any --freeze, --pseudocount or --use-labels "
        "that training had. Or fit it further, with train-em --init MODEL.",
    )


def nearby_maximum(updates: Updates, corpus: Corpus) -> Point:
    """EM is carried on, since a ridge or a boundary shows clearly only at the very top."""

    def refuse_if_far(run: Run) -> None:
        gains = [row.gain for row in run.history if row.gain is not None]
        slack = _SLACK
        if gains and gains[0] < _CRAWL * corpus.tokens:
            slack = max(_SLACK_IF_CRAWLING, _SLACK_A_TOKEN_IF_CRAWLING * corpus.tokens)
        if sum(gains) > slack:
            raise not_a_maximum(f"its log-likelihood can rise by {sum(gains):,.2f} or more")

    rules = Rules(updates, _MOST_UPDATES, _FINE_TOLERANCE, accelerated=True)
    start = Start("given", updates.parameters.initial)
    return Run(start, corpus, rules, refuse_if_far).advance().point
