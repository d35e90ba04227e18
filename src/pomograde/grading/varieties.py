"""Apple varieties by name: the appendix of the EU standard, and those only the US one names."""

import csv
import difflib
import unicodedata
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

from pomograde.core.errors import PomogradeError

_US_ONLY = ("Delicious", "Golden Russet", "Red Rome", "Roxbury Russet", "Winesap", "Yellow Newtown")
_US_SYNONYMS = {
    "Albemarle Pippin": "Yellow Newtown",
    "Newtown Pippin": "Yellow Newtown",
    "Stayman Winesap": "Stayman",
    "York Imperial": "York",
}


@dataclass(frozen=True, slots=True)
class Variety:
    """A variety or one of its mutants."""

    name: str
    parent: str
    """The variety that it is a mutant of, or its own name."""
    colour_group: str | None
    """``A`` to ``D``; None where the EU appendix does not list it."""
    marks: str = ""
    """The appendix's marks: ``R`` russet, ``M`` miniature, ``V`` watercore."""

    def among(self, names: list[str]) -> bool:
        """Whether it is one of the named varieties, or a mutant of one."""
        return self.name in names or self.parent in names


def _eu_rules(variety: Variety) -> Hashable:
    return variety.colour_group, variety.marks


def find_variety(name: str, rules_of: Callable[[Variety], Hashable] = _eu_rules) -> Variety:
    """The variety with this name, synonym or trademark, whatever its letter case and accents.

    ``group A`` to ``group D`` stand for a variety that is not listed. A trademark of several
    varieties is refused if `rules_of` tells them apart.
    """
    index = _index()
    if _key(name) not in index:
        raise PomogradeError(
            f"unknown variety {name!r}.{_near_misses(name, list(index))} For a variety that the "
            "standard does not list, give its colour group: 'group A' (red), 'group B' (mixed "
            "red), 'group C' (blushed or striped) or 'group D' (no colour required)"
        )
    _, varieties = index[_key(name)]
    if len(set(map(rules_of, varieties))) > 1:
        choices = ", ".join(f"{v.name} (group {v.colour_group})" for v in varieties)
        raise PomogradeError(
            f"{name!r} is a trademark of varieties with different rules. Name one: {choices}"
        )
    return varieties[0]


def any_variety(name: str, rules_of: Callable[[Variety], Hashable]) -> Variety:
    """As `find_variety`, for a standard that needs no colour group, and so takes unlisted names.

    A name that is near one with rules of its own is refused, so that no misspelling escapes them.
    One with the word Russet is a russet variety.
    """
    index, unlisted = _index(), Variety(name.strip(), name.strip(), None)
    if _key(name) in index or not _key(name):
        return find_variety(name, rules_of)
    if "russet" in name.casefold().split():
        return replace(unlisted, marks="R")
    usual = rules_of(unlisted)
    special = [key for key, (_, varieties) in index.items() if rules_of(varieties[0]) != usual]
    if near_misses := _near_misses(name, special):
        raise PomogradeError(
            f"unknown variety {name!r}.{near_misses} If it is another variety, give 'other'"
        )
    return unlisted


def variety_names() -> list[str]:
    """Every name that is known, in alphabetical order."""
    return [written for _, (written, _) in sorted(_index().items())]


@cache
def other_names(name: str) -> tuple[str, ...]:
    """The synonyms and trademarks of the variety with this name, and what it is a mutant of."""
    names = (
        other
        for written, varieties in _index().values()
        for variety in varieties
        if variety.name == name
        for other in (written, variety.parent)
    )
    return tuple(other for other in dict.fromkeys(names) if other != name)


def same_name(one: str, other: str) -> bool:
    """Whether two names differ at most in letter case, accents and punctuation."""
    return _key(one) == _key(other)


def _key(name: str) -> str:
    letters = unicodedata.normalize("NFD", name.casefold())
    return "".join(letter for letter in letters if letter.isalnum())


def _near_misses(name: str, among: list[str]) -> str:
    index, key = _index(), _key(name)[:60]
    holding = [known for known in among if len(key) >= 3 and (key in known or known in key)]
    keys = dict.fromkeys([*holding[:3], *difflib.get_close_matches(key, among, cutoff=0.7)])
    return f" Did you mean {' or '.join(index[known][0] for known in keys)}?" if keys else ""


@cache
def _index() -> dict[str, tuple[str, list[Variety]]]:
    """For the key of each name: the name as written, and the varieties sold under it."""
    index: dict[str, tuple[str, list[Variety]]] = {}

    def add(name: str, variety: Variety) -> None:
        index.setdefault(_key(name), (name, []))[1].append(variety)

    text = (files("pomograde.grading") / "standards/varieties.csv").read_text(encoding="utf-8")
    for row in csv.DictReader(text.splitlines()):
        name = row["mutant"] or row["variety"]
        variety = Variety(name, row["variety"], row["colour_group"], row["marks"])
        for known in filter(None, f"{name};{row['synonyms']};{row['trademarks']}".split(";")):
            add(known, variety)
    for name in _US_ONLY:
        add(name, Variety(name, name, None))
    for synonym, name in _US_SYNONYMS.items():
        add(synonym, index[_key(name)][1][0])
    for group in "ABCD":
        add(f"group {group}", Variety(f"group {group}", f"group {group}", group))
    return index
