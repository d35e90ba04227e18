"""A marketing standard or a customer's specification, loaded from TOML."""

import hashlib
import tomllib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pomograde.core.errors import PomogradeError
from pomograde.core.table import read_text
from pomograde.core.toml_lines import Key
from pomograde.core.verdict import REJECT, REVIEW, Basis
from pomograde.grading.mistakes import Mistake, explain, explain_syntax, mistakes_of, plain_key
from pomograde.grading.rules import CUSTOMERS_LIMIT, Rules
from pomograde.grading.schema import LimitTable, StandardFile, Tolerances
from pomograde.grading.varieties import Variety, any_variety, find_variety

BUILT_IN = ("eu", "usda")
_MAX_BYTES = 1_000_000
_KEYS = (*StandardFile.model_fields, *LimitTable.model_fields, *Tolerances.model_fields)

Toml = dict[str, Any]


@dataclass(frozen=True)
class Standard:
    """The classes of a marketing standard, their limits, and the tolerances for a lot."""

    name: str
    file: StandardFile

    @property
    def title(self) -> str:
        """Its name in a report."""
        return self.file.title

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes' names in tables, best first, without ``reject``."""
        return tuple(self.file.classes)

    @property
    def titles(self) -> dict[str, str]:
        """What each class, ``reject`` and ``review`` are called in sentences, in that order."""
        return self.file.classes | {REJECT: "Reject", REVIEW: "Review"}

    @property
    def sha256(self) -> str:
        """A hash of its rules, including those that it inherits."""
        return hashlib.sha256(self.rules_json.encode()).hexdigest()

    @cached_property
    def rules_json(self) -> str:
        """All its rules, to be stored with results so that these need no other file."""
        return self.file.model_dump_json()

    @cached_property
    def _rules(self) -> dict[str | None, Rules]:
        return {}

    @cached_property
    def _bases(self) -> dict[str | None, Basis]:
        return {}

    @classmethod
    def load(cls, name_or_path: "str | Path | Standard" = "eu") -> "Standard":
        """Load a standard.

        Args:
            name_or_path: ``eu``, ``usda``, or the path of a TOML file, which may extend one of them
                or another file. A `Standard` is returned as it is.

        Raises:
            PomogradeError: The file is missing or invalid. The message names the line at fault.

        >>> Standard.load("eu").classes
        ('extra', 'I', 'II')
        """
        if isinstance(name_or_path, Standard):
            return name_or_path
        name, table = _read(name_or_path, Path(), ())
        return cls(name, StandardFile.model_validate(table))

    @classmethod
    def of(cls, basis: Basis) -> "Standard":
        """The inverse of `basis`."""
        standard = cls(basis.standard, StandardFile.model_validate_json(basis.rules_json))
        # Written again, the rules would gain the keys added since, and so another hash.
        vars(standard)["rules_json"] = basis.rules_json
        return standard

    def basis(self, variety: str | None) -> Basis:
        """This standard and a variety, as graded fruit carries them."""
        return Basis(self.name, self.rules_json, variety)

    def __hash__(self) -> int:
        return hash(self.rules_json)

    def __repr__(self) -> str:
        return f"<Standard {self.name}>"

    def variety(self, name: str) -> Variety:
        """The named variety. An unknown name raises an error that suggests near misses."""
        by_group = any(table.colour_groups for table in self.file.limits.values())

        def rules_of(variety: Variety) -> Hashable:
            rules = Rules(self.file, variety)
            return rules.limits, rules.of_brix

        return (find_variety if by_group else any_variety)(name, rules_of)

    def known_basis(self, variety: str | None) -> Basis:
        """As `basis`, but a variety that `rules` refuses is left unnamed."""
        if variety not in self._bases:
            try:
                self.rules(variety)
                self._bases[variety] = self.basis(variety)
            except PomogradeError:
                self._bases[variety] = self.basis(None)
        return self._bases[variety]

    def rules(self, variety: str | None) -> Rules:
        """The limits that apply to one variety, or to fruit of an unnamed one."""
        if variety not in self._rules:
            self._rules[variety] = Rules(self.file, self.variety(variety) if variety else None)
        return self._rules[variety]


def _read(source: str | Path, folder: Path, chain: tuple[Path, ...]) -> tuple[str, Toml]:
    """A standard's name, and its table merged with what it extends."""
    if (name := str(source).strip().lower()) in BUILT_IN:
        return name, _merged(_built_in("common"), _built_in(name))
    path = folder / source
    if not path.is_file():
        raise PomogradeError(f"no standard {str(source)!r}: give eu, usda or a TOML file's path")
    if path.resolve() in chain:
        raise PomogradeError(f"{path.name} extends itself")
    text = read_text(path, _MAX_BYTES)
    try:
        return path.name, _extended(tomllib.loads(text), path, chain)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PomogradeError(explain_syntax(path.name, text, error)) from error
    except ValidationError as error:
        raise PomogradeError(explain(path.name, text, list(mistakes_of(error)))) from error
    except Mistake as error:
        raise PomogradeError(explain(path.name, text, [error])) from error


def _extended(own: Toml, path: Path, chain: tuple[Path, ...]) -> Toml:
    """The table of the file at `path`, merged with what it extends, and checked."""
    own = _spelled_like(own, {"extends": ""})
    if extends := own.pop("extends", None):
        try:
            _, base = _read(str(extends), path.parent, (*chain, path.resolve()))
        except PomogradeError as error:
            raise Mistake(str(error), "extends") from error
    elif "classes" in own:
        base = _built_in("common")
    else:
        raise PomogradeError(f'{path.name} needs a first line such as: extends = "eu"')
    own = _spelled_like(own, base, tuple(base.get("classes", ())))
    table = _merged(base, {"title": path.stem} | own)
    _check(StandardFile.model_validate(table), own, base)
    if extends:
        _mark_as_customers(table, own)
    return table


def _check(file: StandardFile, own: Toml, base: Toml) -> None:
    """Check that a specification's `own` table is consistent with its `base`."""
    for limit, written in own.get("limits", {}).items():
        inherited = base["limits"].get(limit, {})
        new_unit = file.limits[limit].unit != inherited.get("unit", file.limits[limit].unit)
        if new_unit and inherited.get("at_most", {}).keys() - written.get("at_most", {}).keys():
            raise Mistake("it is a new unit, so give every class", "limits", limit, "unit")
        for key, better, worse in file.looser_than_below(limit):
            if better in written.get(key, {}):
                message = f"allows more in {better} than in the lower class {worse}"
                raise Mistake(f"{message}. Change {worse} too", "limits", limit, key, better)


def _built_in(name: str) -> Toml:
    return tomllib.loads((files("pomograde.grading") / f"standards/{name}.toml").read_text("utf-8"))


def _spelled_like(table: Toml, base: Any, also: tuple[str, ...] = (), at: Key = ()) -> Toml:
    """The table with its keys spelled as in `base`, whatever their case, spaces and dashes."""
    base = base if isinstance(base, dict) else {}
    known = {plain_key(key): key for key in (*_KEYS, *also, *base)}
    spelled: Toml = {}
    for written, value in table.items():
        key = known.get(plain_key(written), written)
        if type(value) is type(spelled.get(key)) is dict and not value.keys() & spelled[key].keys():
            value = spelled[key] | value
        elif key in spelled:
            raise Mistake("given twice, in different spellings", *at, key)
        if type(value) is dict:
            value = _spelled_like(value, base.get(key), also, (*at, key))
        spelled[key] = value
    return spelled


def _merged(base: Toml, changes: Toml) -> Toml:
    return base | {
        key: _merged(base[key], value) if type(value) is type(base.get(key)) is dict else value
        for key, value in changes.items()
    }


def _mark_as_customers(table: Toml, own: Toml) -> None:
    """Record which numbers the customer wrote, so that reasons do not present them as law."""
    for name, written in own.get("limits", {}).items():
        limit = table["limits"][name]
        classes = (*written.get("at_most", ()), *written.get("at_least", ()))
        limit["customer"] = sorted({*limit.get("customer", ()), *classes})
    for grade, written in own.get("tolerances", {}).items():
        table["tolerances"][grade]["clause"] = written.get("clause", CUSTOMERS_LIMIT)
        if "spread_mm" in written and "spread_g" not in written:
            # Or a lot could escape the customer's range by the law's range of weights.
            table["tolerances"][grade].pop("spread_g", None)
    for name in own.keys() & {"minimum_size", "size_tolerances"}:
        table[name]["clause"] = own[name].get("clause", CUSTOMERS_LIMIT)
