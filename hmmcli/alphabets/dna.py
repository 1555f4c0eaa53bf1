"""What the letters of FASTA data mean. One rule serves training and decoding."""

from collections.abc import Collection, Iterable, Mapping

from hmmcli.errors import UserError, listed

BASES = frozenset("ACGTU")
AMBIGUOUS_BASES = frozenset("NRYSWKMBDHVX")
_COUNTERPART = {"T": "U", "U": "T"}


def _strays(symbols: Iterable[str]) -> set[str]:
    return {symbol for symbol in symbols if symbol.isalpha()} - BASES - AMBIGUOUS_BASES


def _is_dna(symbols: Collection[str], protein: bool) -> bool:
    return not protein and len(BASES.intersection(symbols)) >= 2 and not _strays(symbols)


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
    in_bases = sum(counts[letter] for letter in seen & BASES)
    mostly_bases = in_bases >= 0.8 * sum(counts[letter] for letter in seen - {"N", "-"})
    if not (mostly_bases and _is_dna(seen & BASES | kept, protein)):
        return seen | kept
    if strays := sorted(_strays(seen)):
        skipping = " ".join(f"--missing {letter}" for letter in strays)
        remedy = f"Add {skipping}; or if this is not DNA, --symbols {','.join(strays)}."
        raise UserError(f"this is DNA, but for {listed(strays)}", remedy, where)
    symbols = seen - AMBIGUOUS_BASES
    if {"T", "U"} <= symbols and len(symbols & BASES) > 2:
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
    if _is_dna(meanings, protein):
        others = {base: meanings[its] for base, its in _COUNTERPART.items() if its in meanings}
        meanings = dict.fromkeys(AMBIGUOUS_BASES) | others | meanings
    meanings |= dict.fromkeys(token.upper() for token in missing)
    return {letter: meanings[letter] for letter in letters if letter in meanings}
