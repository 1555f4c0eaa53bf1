"""What the letters of FASTA data mean. One rule serves training and decoding."""

from collections.abc import Collection, Iterable, Mapping

from hmmcli.errors import UserError, listed

BASES = frozenset("ACGTU")
AMBIGUOUS_BASES = frozenset("NRYSWKMBDHVX")
_COUNTERPART = {"T": "U", "U": "T"}
_GAPS = frozenset("N-")  # so common in assemblies and alignments that they are no evidence
_LEAST_SHARE_OF_BASES = 0.8  # a protein has A, C, G and T too, but far fewer


def _strays(symbols: Iterable[str]) -> set[str]:
    """The letters that have no meaning in DNA."""
    return {symbol for symbol in symbols if symbol.isalpha()} - BASES - AMBIGUOUS_BASES


def _is_dna_alphabet(symbols: Collection[str]) -> bool:
    return len(BASES.intersection(symbols)) >= 2 and not _strays(symbols)


def _is_mostly_bases(counts: Mapping[str, int], letters: set[str]) -> bool:
    base_count = sum(counts[letter] for letter in letters & BASES)
    total = sum(counts[letter] for letter in letters - _GAPS)
    return base_count >= _LEAST_SHARE_OF_BASES * total


def learnt_symbols(
    counts: Mapping[str, int],
    protein: bool,
    missing: Iterable[str] = (),
    declared: Iterable[str] = (),
    where: str = "",
) -> set[str]:
    """A new model's symbols, such that `match_letters` has a meaning for every letter counted."""
    kept = {symbol.upper() for symbol in declared}
    seen = {letter for letter in counts if counts[letter]} - {token.upper() for token in missing}
    if protein or not _is_mostly_bases(counts, seen) or not _is_dna_alphabet((seen & BASES) | kept):
        return seen | kept
    if strays := sorted(_strays(seen)):
        skipping = " ".join(f"--missing {letter}" for letter in strays)
        remedy = f"Add {skipping}; or if this is not DNA, --symbols {','.join(strays)}."
        raise UserError(f"this is DNA, but for {listed(strays)}", remedy, where)
    symbols = seen - AMBIGUOUS_BASES
    if {"T", "U"} <= symbols and len(symbols & BASES) > 2:
        # They are one base, which keeps its commoner spelling.
        symbols.remove("T" if counts["U"] > counts["T"] else "U")
    return symbols | kept


def match_letters(
    symbols: Collection[str],
    letters: Iterable[str],
    protein: bool,
    missing: Iterable[str] = (),
    where: str = "",
) -> dict[str, str | None]:
    """Each letter's symbol, or None for a missing observation. Unknown letters are left out."""
    meanings: dict[str, str | None] = {symbol.upper(): symbol for symbol in symbols}
    if len(meanings) < len(symbols):
        problem = "FASTA ignores letter case, but the model has symbols that differ only in it"
        raise UserError(problem, "Use one sequence a line, with --input-format chars.", where)
    if not protein and _is_dna_alphabet(meanings):
        for base, counterpart in _COUNTERPART.items():
            if counterpart in meanings:
                meanings.setdefault(base, meanings[counterpart])
        for letter in AMBIGUOUS_BASES:
            meanings.setdefault(letter, None)
    for token in missing:
        meanings[token.upper()] = None
    return {letter: meanings[letter] for letter in letters if letter in meanings}
