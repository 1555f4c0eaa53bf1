"""A tagger guesses well at words that it has not seen.

In most of these made-up languages the tags come in random order and one feature of spelling tells
them apart, so a guesser that misses that feature is right 1 time in 4.
"""

import tracemalloc

import numpy as np
import pytest
from test_no_harm import accuracy, made_up_language

import hmmcli as api

TAGS = "ABCD"
HANZI = [chr(code) for code in range(0x4E00, 0x4E14)]
DIGITS_AS_LETTERS = str.maketrans("0123456789", "qrstuvwxyz")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def letters(rng, count=6, among="bdgklmnprst"):
    return "".join(among[at] for at in rng.integers(len(among), size=count))


def any_hanzi(rng):
    return chr(rng.integers(0x4F00, 0x9F00))


def text(rng, spell, sentences):
    """`spell` makes up a word for the number of a tag."""
    tags = rng.integers(len(TAGS), size=(sentences, 10)).tolist()
    return [[spell(n) for n in some] for some in tags], [[TAGS[n] for n in some] for some in tags]


def accuracy_on_unseen(rng, spell, spell_unseen=None):
    tagger = api.train_supervised(*text(rng, spell, 150), as_is=True)  # words may be decimals
    data, labels = text(rng, spell_unseen or spell, 40)
    paths = api.decode(tagger, data).paths
    is_unseen = ~np.isin(data, tagger.symbols)
    assert is_unseen.sum() > 100
    return (np.array(paths) == np.array(labels))[is_unseen].mean()


def tags_of(tagged, sentence):
    """By a tagger trained on these lists of (word, tag)."""
    data = [[word for word, _ in some] for some in tagged]
    labels = [[tag for _, tag in some] for some in tagged]
    tagger = api.train_supervised(data, labels, as_is=True)  # a sentence may be one word
    return api.decode(tagger, [sentence.split()]).paths[0]


def test_spelling_that_tells_nothing_leaves_chance(rng):
    assert accuracy_on_unseen(rng, lambda tag: letters(rng)) < 0.35


@pytest.mark.parametrize("shared_end", ["", "ng", "tion"])
def test_by_suffix(rng, shared_end):
    assert accuracy_on_unseen(rng, lambda tag: letters(rng) + "aeiu"[tag] + shared_end) > 0.95


def test_the_suffixes_that_tell_most_are_the_ones_kept(rng):
    def spell(tag):
        return letters(rng, among="abcdefghijklmnopqrstuvwxyz") + "aeiu"[tag] + "s"

    tagger = api.train_supervised(*text(rng, spell, 1000))
    assert sum("*" in name for name in tagger.classes) < 5100  # of some 15,000
    assert {"lower *as", "lower *es", "lower *is", "lower *us"} <= set(tagger.classes)


def test_by_prefix_where_the_suffix_is_new(rng):
    def spell(tag):
        return "aeiu"[tag] + letters(rng)

    assert accuracy_on_unseen(rng, spell, lambda tag: spell(tag) + "z") > 0.95


def test_by_first_character_where_the_last_is_vague(rng):
    def spell(tag):
        return HANZI[tag] + any_hanzi(rng) + letters(rng, 1, HANZI[10:])

    assert accuracy_on_unseen(rng, spell) > 0.95


def test_by_a_character_that_was_seen_elsewhere_in_words(rng):
    def in_the_middle(tag):
        return any_hanzi(rng) + HANZI[tag] + any_hanzi(rng)

    def at_the_end(tag):
        return any_hanzi(rng) + HANZI[tag]

    assert accuracy_on_unseen(rng, in_the_middle, at_the_end) > 0.95


def test_by_shape(rng):
    def spell(tag):
        word = letters(rng)
        return [word, word.capitalize(), word.upper(), f"{letters(rng)}-{word}"][tag]

    assert accuracy_on_unseen(rng, spell) > 0.95


def full_width(word):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in word)


@pytest.mark.parametrize("variant", [str.capitalize, str.upper, full_width])
def test_by_a_known_word_in_another_case_or_width(rng, variant):
    words = [[letters(rng) for _ in range(60)] for _ in TAGS]

    def spell(tag):
        return str(rng.choice(words[tag]))

    assert accuracy_on_unseen(rng, spell, lambda tag: variant(spell(tag))) > 0.95


def test_by_the_pattern_of_digits(rng):
    def spell(tag):
        return f"{letters(rng, 1 + tag, '123456789')}.{letters(rng, 6, '123456789')}"

    assert accuracy_on_unseen(rng, spell) > 0.95


def test_new_words_are_like_the_rare_ones(rng):
    common = [[(letters(rng) + "thing", "PRON")] for _ in range(60)] * 20
    rare = [[(letters(rng) + "thing", "VERB")] for _ in range(20)]
    assert tags_of(common + rare, "zorthing") == ["VERB"]


def test_one_odd_word_does_not_overrule_a_shorter_suffix(rng):
    verbs = [[(letters(rng) + "ing", "VERB")] for _ in range(100)]
    nouns = [[(letters(rng), "NOUN")] for _ in range(100)]
    assert tags_of([*verbs, *nouns, [("sewing", "NOUN")]], "rowing") == ["VERB"]


def nouns_and_verbs(rng):
    """Nouns end in -a and follow `the`. Verbs end in -u and follow `to`."""
    nouns = [[("the", "DET"), (letters(rng) + "a", "NOUN")] for _ in range(200)]
    verbs = [[("to", "PART"), (letters(rng) + "u", "VERB")] for _ in range(200)]
    return nouns, verbs


def test_a_known_word_may_take_the_state_that_its_suffix_suggests(rng):
    nouns, verbs = nouns_and_verbs(rng)
    # Adjectives keep the guess from related states from being mostly for verbs.
    adjectives = [[(letters(rng) + "i", "ADJ")] for _ in range(2000)]
    tagged = [*nouns, *verbs, *adjectives, [("the", "DET"), ("zzu", "NOUN")]]
    assert tags_of(tagged, "to zzu") == ["PART", "VERB"]
    assert tags_of(tagged, "the zzu") == ["DET", "NOUN"]


def test_a_known_word_may_take_a_state_that_words_of_its_own_state_often_take(rng):
    nouns, verbs = nouns_and_verbs(rng)
    adjectives = [[(letters(rng) + "i", "ADJ")] for _ in range(2000)]
    tagged = [*nouns, *verbs, *adjectives, [("the", "DET"), ("zza", "NOUN")]]
    assert tags_of(tagged, "to zza")[1] == "NOUN"
    for word in (letters(rng) + "o" for _ in range(30)):
        tagged += [[("the", "DET"), (word, "NOUN")]] * 3 + [[("to", "PART"), (word, "VERB")]]
    assert tags_of(tagged, "to zza")[1] == "VERB"


@pytest.mark.parametrize("sentences", [100, 1000])
def test_unseen_words_are_expected_about_as_often_as_they_come(sentences):
    tagger = api.train_supervised(*made_up_language(1, sentences))
    data, labels = made_up_language(2, 500)
    by_state = tagger.emissions[:, len(tagger.symbols) :].sum(axis=1)
    expected = np.mean([by_state[tagger.states.index(tag)] for tag in np.ravel(labels)])
    assert expected == pytest.approx(np.mean(~np.isin(data, tagger.symbols)), rel=0.3)


def test_guessing_beats_adding_to_counts_in_a_language_like_a_real_one():
    training, test = made_up_language(1, 200), made_up_language(2, 300)
    every_word = {word for words in test[0] for word in words}
    laplace = api.train_supervised(*training, smoothing=0.1, symbols=every_word)
    assert accuracy(api.train_supervised(*training), *test) > accuracy(laplace, *test) + 0.05


def test_hundreds_of_tags_need_no_full_matrix(rng):
    tags = rng.zipf(1.5, 20_000) % 500
    words = np.array([f"{letters(rng, 4)}{tag:x}".translate(DIGITS_AS_LETTERS) for tag in tags])
    data, labels = words.reshape(-1, 20).tolist(), tags.astype(str).reshape(-1, 20).tolist()
    tracemalloc.start()
    tagger = api.train_supervised(data, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    full_matrix = 8 * len(tagger.states) * tagger.channels[0].outcomes
    assert peak < full_matrix
