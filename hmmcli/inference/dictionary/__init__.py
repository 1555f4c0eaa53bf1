"""A user's own words and names, which decoding keeps whole.

`entries.py` reads them, and `trie.py` finds them in sequences. `marking.py` says which states make
a match one span, `matching.py` allows only those, and `salvage.py` serves a sequence that would
then have no path.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from hmmcli.alphabets import spans
from hmmcli.alphabets.prose import Tokenizer
from hmmcli.errors import UserError, counted, listed
from hmmcli.inference.dictionary.entries import Entry, Phrases, entries_of
from hmmcli.inference.dictionary.marking import Marking, span_types
from hmmcli.inference.dictionary.trie import Trie
from hmmcli.model import Model

Spelling = tuple[str, ...]  # a phrase as tokens


class Dictionary:
    """Phrases that each stay one span, prepared once for `dictionary=`. Threads may share it.

    Parameters
    ----------
    model : Model
        A segmenter or an entity model: its states are span labels.
    phrases : path, list of str, or mapping
        A UTF-8 file with a phrase on each line, and optionally a tab and its type; or such lines;
        or a mapping from each phrase to its type or None.

    Examples
    --------
    >>> words = hmmcli.read("samples/words.txt", input_format="segmented")
    >>> model = hmmcli.train_supervised(words)
    >>> mine = hmmcli.Dictionary(model, ["北京公园"])
    >>> hmmcli.decode(model, ["去北京公园"], dictionary=mine).paths
    [['S', 'B', 'M', 'M', 'E']]
    """

    def __init__(self, model: Model, phrases: Phrases) -> None:
        if not spans.mark_spans(model.states):
            problem = f"a dictionary needs span labels as states, not {listed(model.states)}"
            raise UserError(problem, "Use a model with BIO, BIOES or B/M/E/S labels.")
        self.model = model
        self.is_for_segmenter = model.reads_characters and spans.mark_words(model.states)
        types = span_types(model.states)
        entries = entries_of(phrases, types, for_segmenter=self.is_for_segmenter)
        types_of = _types_of_spellings(entries, _speller(model))
        self.marking = Marking(model, set(types_of.values()))
        self.trie = Trie(list(types_of), list(map(self.marking.kind_of, types_of.values())))
        self._size = len({entry.phrase for entry in entries})

    def __repr__(self) -> str:
        return f"<Dictionary: {counted(self._size, 'phrase')}>"


def as_dictionary(given: Dictionary | Phrases, model: Model) -> Dictionary:
    if not isinstance(given, Dictionary):
        return Dictionary(model, given)
    if given.model is not model and given.model != model:
        problem = "the dictionary was prepared for another model"
        raise UserError(problem, "Make a Dictionary for each model.")
    return given


def _speller(model: Model) -> Callable[[str], list[Spelling]]:
    """Gives the ways in which a phrase may stand in this model's input."""
    symbols = model.symbols
    # A model that was trained on columns of characters does not record it.
    has_characters = 2 * sum(len(symbol) == 1 for symbol in symbols) > len(symbols)
    keeps_spaces = " " in symbols
    tokenizer = Tokenizer(model.channels[0].symbol_numbers.keys())

    def characters(phrase: str) -> Spelling:
        return tuple(phrase if keeps_spaces else phrase.replace(" ", ""))

    def spellings(phrase: str) -> list[Spelling]:
        if model.reads_characters:
            return [characters(phrase)]
        words = phrase.split()
        as_prose = [token for word in words for token in tokenizer.tokens(word)]
        found = [tuple(words), tuple(as_prose)]
        if has_characters:
            found.append(characters(phrase))
        return found

    return spellings


def _types_of_spellings(
    entries: Iterable[Entry], spellings: Callable[[str], list[Spelling]]
) -> dict[Spelling, frozenset[str]]:
    """A phrase that is listed with several types may have any of them."""
    types_of: defaultdict[Spelling, frozenset[str]] = defaultdict(frozenset)
    for phrase, span_type in entries:
        for spelling in spellings(phrase):
            types = types_of[spelling]
            if span_type:
                types_of[spelling] = types | {span_type}
    return types_of
