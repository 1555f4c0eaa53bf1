"""From UTF-8 text to the numbers of its words, and back, without making a string of each."""

import cython
import numpy as np

from hmmcli.engine.loops.c_types import Flag, GivenIndices, Index, Indices, Int, Ints

Bytes = cython.typedef(cython.uchar[::1])
GivenBytes = cython.typedef(cython.const[cython.uchar][::1])
Hash = cython.typedef(cython.uint)

NEWLINE = cython.declare(Int, 10)
SPACE = cython.declare(Int, 32)
NO_WORD = cython.declare(Int, -1)
FNV_PRIME = cython.declare(Hash, 16777619)  # the hash is FNV-1a, of 32 bits
HASH_MASK = cython.declare(Hash, 0xFFFFFFFF)
BYTES_A_BUCKET = cython.declare(Int, 32)  # even if all the words differ, a bucket then has few


@cython.final
@cython.cclass
class Lexicon:
    """The distinct words of a text, in a hash table that chains the words of each bucket."""

    size: Int
    spellings: Bytes  # of the words in order, each followed by a space
    starts: Indices  # of each word in `spellings`, and of the next to come
    bucket_mask: Hash
    latest_in_bucket: Ints
    earlier_in_bucket: Ints  # for each word

    def __init__(self, text_length: Index, most_words: Index) -> None:
        buckets: Index = 1
        while buckets * BYTES_A_BUCKET < text_length:
            buckets *= 2
        self.size = 0
        self.spellings = np.empty(text_length + 1, np.uint8)
        self.starts = np.empty(most_words + 1, np.intp)
        self.starts[0] = 0
        self.bucket_mask = buckets - 1
        self.latest_in_bucket = np.full(buckets, NO_WORD, np.intc)
        self.earlier_in_bucket = np.empty(most_words, np.intc)


def number_words(text: GivenBytes, seed: Hash) -> tuple:
    """Numbers the words in order of first appearance. Only ASCII's white space separates them.

    Returns the distinct words with a space after each, the number of each word of the text, and
    how many words stand before each newline. `seed` starts the hash, and changes no result.
    """
    length: Index = len(text)
    most_words: Index = (length + 1) // 2
    lexicon: Lexicon = Lexicon(length, most_words)
    codes: Ints = np.empty(most_words, np.intc)
    line_ends: Indices = np.empty(length, np.intp)
    words: Index = 0
    lines: Index = 0
    at: Index = 0
    start: Index
    hashed: Hash
    with cython.nogil:
        while at < length:
            start = at
            hashed = seed
            while at < length and not _is_white_space(text[at]):
                hashed = ((hashed ^ text[at]) * FNV_PRIME) & HASH_MASK
                at += 1
            if at > start:
                codes[words] = _number_of_word(lexicon, text, start, at, hashed)
                words += 1
            if at < length and text[at] == NEWLINE:
                line_ends[lines] = words
                lines += 1
            at += 1
    spellings = np.asarray(lexicon.spellings)[: lexicon.starts[lexicon.size]].tobytes()
    return spellings, np.asarray(codes)[:words], np.asarray(line_ends)[:lines]


def spell_words(spellings: GivenBytes, starts: GivenIndices, codes: GivenIndices) -> bytes:
    """The words end to end. Word w is `spellings[starts[w] : starts[w + 1]]`."""
    position: Index
    at: Index
    length: Index = 0
    for position in range(len(codes)):
        length += starts[codes[position] + 1] - starts[codes[position]]
    text: Bytes = np.empty(length, np.uint8)
    end: Index = 0
    for position in range(len(codes)):
        for at in range(starts[codes[position]], starts[codes[position] + 1]):
            text[end] = spellings[at]
            end += 1
    return np.asarray(text).tobytes()


@cython.cfunc
@cython.inline
@cython.nogil
def _is_white_space(byte: Int) -> Flag:
    """As for `str.split`: tab to carriage return, the four separators, and space."""
    return byte <= SPACE and (byte >= 0x1C or 0x09 <= byte <= 0x0D)


@cython.cfunc
@cython.inline
@cython.nogil
def _number_of_word(
    lexicon: Lexicon, text: GivenBytes, start: Index, stop: Index, hashed: Hash
) -> Int:
    """That of `text[start:stop]`, which is added if it is new."""
    bucket: Index = (hashed ^ (hashed >> 16)) & lexicon.bucket_mask  # the high bits mix best
    word: Int = lexicon.latest_in_bucket[bucket]
    while word != NO_WORD:
        if _is_spelled(lexicon, word, text, start, stop):
            return word
        word = lexicon.earlier_in_bucket[word]
    return _add_word(lexicon, bucket, text, start, stop)


@cython.cfunc
@cython.inline
@cython.nogil
def _is_spelled(lexicon: Lexicon, word: Int, text: GivenBytes, start: Index, stop: Index) -> Flag:
    first: Index = lexicon.starts[word]
    if lexicon.starts[word + 1] - first - 1 != stop - start:
        return False
    k: Index = 0
    while start + k < stop and lexicon.spellings[first + k] == text[start + k]:
        k += 1
    return start + k == stop


@cython.cfunc
@cython.inline
@cython.nogil
def _add_word(lexicon: Lexicon, bucket: Index, text: GivenBytes, start: Index, stop: Index) -> Int:
    word: Int = lexicon.size
    end: Index = lexicon.starts[word]
    at: Index
    for at in range(start, stop):
        lexicon.spellings[end] = text[at]
        end += 1
    lexicon.spellings[end] = SPACE
    lexicon.starts[word + 1] = end + 1
    lexicon.earlier_in_bucket[word] = lexicon.latest_in_bucket[bucket]
    lexicon.latest_in_bucket[bucket] = word
    lexicon.size += 1
    return word
