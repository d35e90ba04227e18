"""How well a lot's early verdicts hold: ``python -m benchmarks.early_verdicts``.

Samples of 100 are drawn from lots that are claimed as EU Class I, and judged after every fruit.
"""

from functools import cache
from itertools import starmap

import numpy as np

from pomograde.core.apple import Apple
from pomograde.core.verdict import REJECT, Graded, Verdict
from pomograde.grading.lot import LotTerms, judge_lot
from pomograde.grading.standard import Standard

SAMPLES, PLANNED = 4000, 100
SHARES = ((0.05, 0), (0.08, 0.005), (0.09, 0.01), (0.10, 0), (0.20, 0), (0.05, 0.03))
"""Of Class II and of rejects in the lot. The tolerances are 10% for both, and 1% for rejects."""
EU = Standard.load("eu")
APPLE = Apple(fruit="a", views=(), surface_seen=1, defect_fraction=0)
SOUND, SECOND, REJECTED = (
    Graded(APPLE, Verdict(grade=grade, provisional=False)) for grade in ("I", "II", REJECT)
)


@cache
def verdict(count: int, second: int, rejects: int) -> tuple[str, bool]:
    """The outcome on these counts, and whether it is provisional."""
    fruit = [SECOND] * second + [REJECTED] * rejects + [SOUND] * (count - second - rejects)
    result = judge_lot(fruit, EU, terms=LotTerms(claimed="I", sample=PLANNED)).verdict
    assert result
    return result.outcome.value, result.provisional


def main() -> None:
    """Print, for each lot, the shares of its samples."""
    rng = np.random.default_rng(0)
    print("Class II  rejects | ends early  then differs | final early  then undecided  or differs")
    for second, rejects in SHARES:
        found = []
        for kinds in rng.choice(3, (SAMPLES, PLANNED), p=(1 - second - rejects, second, rejects)):
            counts = range(1, PLANNED + 1), (kinds == 1).cumsum(), (kinds == 2).cumsum()
            *looks, (last, _) = starmap(verdict, zip(*counts, strict=True))
            decided = [outcome for outcome, _ in looks if outcome != "more"]
            final = [at for at, look in enumerate(looks) if look[0] != "more" and not look[1]]
            later = [outcome for outcome, _ in looks[final[0] :]] if final else []
            found.append(
                (
                    bool(decided),
                    bool(decided) and decided[0] != last,
                    bool(final),
                    "more" in later,
                    bool(final) and later[0] != last,
                )
            )
        row = "{:8.1%} {:8.1%} | {:10.1%} {:13.1%} | {:11.1%} {:15.1%} {:11.1%}"
        print(row.format(second, rejects, *np.mean(found, axis=0)))


if __name__ == "__main__":
    main()
