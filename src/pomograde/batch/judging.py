"""Judge stored or fresh measurements together with the user's own weights and °Brix."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pomograde.core.apple import Apple
from pomograde.core.verdict import Graded
from pomograde.grading.judge import judge
from pomograde.grading.standard import Standard
from pomograde.grading.weighings import Weighings

_AT_A_TIME = 64


class Judge:
    """A standard and variety, and the table of weights if there is one."""

    def __init__(self, standard: Standard, variety: str | None, weights: Path | None) -> None:
        self.standard, self.variety = standard, variety
        self.weighings = Weighings.read(weights) if weights else None
        self.provenance = (
            {"weights_sha256": hashlib.sha256(weights.read_bytes()).hexdigest()} if weights else {}
        )

    def __call__(self, apple: Apple) -> Graded:
        """The apple with its weight, and its verdict."""
        if self.weighings:
            apple = self.weighings.join(apple)
        return Graded(apple, judge(apple, self.standard, self.variety))

    def all(self, apples: Iterator[Apple]) -> Iterator[Graded]:
        """Judge a stream, a few dozen at a time: each step's code then stays in the cache."""
        while some := list(islice(apples, _AT_A_TIME)):
            yield from [self(apple) for apple in some]

    def unmatched(self) -> tuple[str, ...]:
        """The names in the table of weights that no apple so far had."""
        return tuple(self.weighings.unmatched()) if self.weighings else ()
