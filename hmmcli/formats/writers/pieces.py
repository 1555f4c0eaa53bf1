"""Where a sequence lies in the genome, given that ChromHMM may have cut its chromosome.

`-splitrows` names the pieces `chr1.0`, `chr1.1` and so on. All but the last have the same number
of bins, which no file states, so it is taken from piece 0.
"""

import re
from typing import NamedTuple

from hmmcli.data.sequences import Batch
from hmmcli.errors import UserError, quoted

_PIECE = re.compile(r"(?P<chromosome>.+)\.(?P<number>0|[1-9][0-9]{0,8})")
_ACCESSION = re.compile(r".*[0-9]{5}\.[1-9][0-9]*")  # as in GL000192.1, where 1 is a version


class Place(NamedTuple):
    chromosome: str
    first_bin: int


class Pieces:
    """Places the sequences of one track, in the order in which they come."""

    def __init__(self) -> None:
        self._piece_length: dict[str, int] = {}  # of each chromosome that was cut
        self._whole: set[str] = set()
        self._versioned: set[str] = set()  # accessions, without their versions

    def places(self, batch: Batch) -> list[Place]:
        if batch.format != "chromhmm":
            return [Place(id_, 0) for id_ in batch.ids]
        return [
            self._place(id_, length, batch.source)
            for id_, length in zip(batch.ids, batch.lengths.tolist(), strict=True)
        ]

    def _place(self, id_: str, length: int, where: str) -> Place:
        piece = _PIECE.fullmatch(id_)
        if piece is None:
            return self._place_whole(id_, where)
        chromosome = piece["chromosome"]
        number = int(piece["number"])
        if number == 0:
            if chromosome in self._whole:
                raise _both_whole_and_cut(chromosome, where)
            if chromosome in self._versioned:
                problem = f"{quoted(id_)} comes after a later piece of its chromosome"
                raise UserError(problem, "Give its file first.", where)
            self._piece_length[chromosome] = length
        if chromosome not in self._piece_length:
            if not _ACCESSION.fullmatch(id_):
                raise _first_piece_needed(id_, chromosome, where)
            self._versioned.add(chromosome)
            return self._place_whole(id_, where)
        if length > self._piece_length[chromosome]:
            problem = f"{quoted(id_)} has more bins than piece 0, so intervals would overlap"
            raise UserError(problem, "Give the files of one run of -splitrows.", where)
        return Place(chromosome, number * self._piece_length[chromosome])

    def _place_whole(self, chromosome: str, where: str) -> Place:
        if chromosome in self._piece_length:
            raise _both_whole_and_cut(chromosome, where)
        self._whole.add(chromosome)
        return Place(chromosome, 0)


def _both_whole_and_cut(chromosome: str, where: str) -> UserError:
    problem = f"{quoted(chromosome)} is given both whole and in pieces, so intervals would overlap"
    return UserError(problem, "Leave out one or the other.", where)


def _first_piece_needed(id_: str, chromosome: str, where: str) -> UserError:
    problem = f"{quoted(id_)} is named as a piece from -splitrows, and only piece 0 can place it"
    remedy = (
        f"Give the file of {quoted(chromosome + '.0')} before it. "
        f"If it is a whole chromosome, name it {quoted(id_ + '.0')} on its first line."
    )
    return UserError(problem, remedy, where)
