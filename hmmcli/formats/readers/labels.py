"""What a missing label means, in every format."""

from hmmcli.data.sequences import UNLABELLED, Batch, Coded
from hmmcli.errors import UserError, quoted
from hmmcli.formats.readers.options import ReadOptions


def settle_labels(batch: Batch, options: ReadOptions) -> None:
    """Leaves the batch with the labels that were asked for, and with none if all are blank."""
    if not options.reads_labels:
        is_named = options.state_column is not None or options.labels is not None
        if is_named or batch.format in ("tagged", "segmented"):
            batch.ignored_labels = True
        return
    if batch.labels is None:
        return
    labels = batch.labels.renamed(lambda name: name.strip() or UNLABELLED).composed()
    if options.requires_labels:
        _check_all_labelled(batch, labels)
    batch.labels = None if labels.names == [UNLABELLED] else labels


def _check_all_labelled(batch: Batch, labels: Coded) -> None:
    position = labels.first([name == UNLABELLED for name in labels.names])
    if position is None:
        return
    if batch.format in ("columns", "conllu", "csv", "jsonl"):
        remedy = "Label it, or choose another --state-column."
    else:
        remedy = "Label it."
    remedy += " train-em --use-labels learns from partly labelled data."
    problem = f"{quoted(batch.tokens.at(position))} has no label"
    raise UserError(problem, remedy, batch.where(position))
