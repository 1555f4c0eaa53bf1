"""Where Baum-Welch starts: a given model, one counted from labels, or a blank one of each size."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmcli.data.encoding import missing_tokens
from hmmcli.data.sequences import Batch
from hmmcli.errors import Notify, UserError, counted
from hmmcli.model import Model
from hmmcli.model.tables import Entries, Table
from hmmcli.training import alphabet, new_words
from hmmcli.training.covariates import with_covariates
from hmmcli.training.em.corpus import Corpus
from hmmcli.training.em.shards import Shards
from hmmcli.training.options import EMOptions
from hmmcli.training.search import blanks
from hmmcli.training.vocabulary import Vocabulary, in_natural_order

Files = Shards[list[Batch]]


class Drafts(NamedTuple):
    """Models with their states and symbols, which is enough to encode the data."""

    models: list[Model]
    known_words: list[int] | None = None  # in a tagger: each channel's symbols before the new ones


def drafts(files: Files, options: EMOptions, notify: Notify) -> Drafts:
    drafted = _plain_drafts(files, options, notify)
    return drafted._replace(models=with_covariates(drafted.models, files, options, notify))


def _plain_drafts(files: Files, options: EMOptions, notify: Notify) -> Drafts:
    """Without the covariates that the options add."""
    if not options.use_labels and any(files.collect(_has_labels)):
        notify("the labels in the data were not used; --use-labels would make them fix the states")
    if options.init is not None and not options.init.guesses:
        return Drafts([_given(options.init, files, options)])
    vocabulary = Vocabulary.pooled(files.collect(Vocabulary.of))
    if options.is_blank:
        return Drafts([_blank(size, vocabulary, options) for size in options.sizes])
    model = _from_labels(files, vocabulary, options, notify)
    if not model.guesses or "emissions" in options.freeze:
        return Drafts([model])
    known_words = [len(channel.symbols) for channel in model.channels]
    model = new_words.with_new_words(model, vocabulary, missing_tokens(options.missing))
    return Drafts([model], known_words)


def initial_models(drafted: Drafts, corpus: Corpus, options: EMOptions) -> list[Model]:
    if options.is_blank:
        return [blanks.shaped(model, corpus, options) for model in drafted.models]
    (model,) = drafted.models
    if options.end and not model.has_end:
        model = _with_end(model, rate=1 / (corpus.mean_length + 1 / corpus.sequences))
    if drafted.known_words and options.max_iter:
        model = new_words.learnt(model, drafted.known_words, corpus, options.freeze)
    return [model]


def _blank(size: int, vocabulary: Vocabulary, options: EMOptions) -> Model:
    labels = in_natural_order(vocabulary.states) if options.use_labels else ()
    if labels and (len(options.sizes) > 1 or size < len(labels)):
        problem = f"the labels name {counted(len(labels), 'state')}"
        raise UserError(problem, "Leave out --states, or give one number that is as large.")
    numbered = blanks.state_names(size + len(labels), options.clusters)
    names = (*labels, *(name for name in numbered if name not in labels))
    return vocabulary.blank_model(
        names[: size * options.clusters],
        context=options.context or 0,
        has_end=options.end,
        missing=options.missing,
        declared=options.symbols,
    )


def _given(model: Model, files: Files, options: EMOptions) -> Model:
    model = _with_columns(model, next(files.collect(_columns)))
    return alphabet.with_symbols(model, options.symbols, options.freeze)


def _from_labels(files: Files, vocabulary: Vocabulary, options: EMOptions, notify: Notify) -> Model:
    """What the labelled tokens give, alone or added to a given tagger."""
    from hmmcli.training.supervised.train import Counting, add_by_counting, learn_by_counting

    if options.init is not None and not (options.use_labels and vocabulary.labels):
        return _given(options.init, files, options)
    if not vocabulary.labels:
        raise UserError(
            "no token has a label", "Label some, or give --states N.", vocabulary.source
        )
    labelled = [batch for some in files.collect(_labelled) for batch in some]
    if options.init is not None:
        given = _given(options.init, files, options)
        return add_by_counting(given, labelled, vocabulary, options.missing, options.freeze, notify)
    counting = Counting(
        end=options.end,
        context=options.context,
        order=options.order or 1,
        symbols=options.symbols,
        missing=options.missing,
    )
    return learn_by_counting(labelled, counting, notify, vocabulary).model


def _with_columns(model: Model, columns: dict[str, tuple[str, ...]]) -> Model:
    """It remembers this run's column options, and where its labels were if that still holds."""
    old = model.columns
    labels = model.columns.get("state_column")
    if labels and old.get("format") == columns.get("format") and labels not in columns.values():
        columns = {"state_column": labels} | columns
    return replace(model, columns=columns or old)


def _with_end(model: Model, rate: float) -> Model:
    """Ending equally often from every state."""
    size = len(model.states)
    tables = {}
    for key, table in model.state_tables.items():
        if not key.is_by_state:
            continue
        cells = table.cells
        entries = table.entries()
        is_weight = entries.columns == size
        # A pair's weight goes to a row that ends at this rate too. `wider` never ends.
        passed_on = table.column(size) if key.depth else np.zeros(len(cells.row_states))
        going_on = entries._replace(
            columns=entries.columns + is_weight,
            numbers=entries.numbers * np.where(is_weight & (key.depth > 0), 1, 1 - rate),
        )
        ending = Entries(
            earlier=cells.shape.earlier(cells.row_histories),
            states=cells.row_states,
            columns=np.full(len(cells.row_states), size),
            numbers=(1 - passed_on) * rate,
        )
        shape = cells.shape._replace(outcomes=size + 1)
        tables[key] = Table.of_entries(shape, Entries.joined(going_on, ending))
    return model.with_tables(tables)


def _columns(batches: list[Batch]) -> dict[str, tuple[str, ...]]:
    return batches[0].columns


def _has_labels(batches: list[Batch]) -> bool:
    return any(batch.ignored_labels or batch.labels for batch in batches)


def _labelled(batches: list[Batch]) -> list[Batch]:
    return [batch for batch in batches if batch.labels]
