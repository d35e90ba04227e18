"""What a standard's TOML file may say."""

import re
from itertools import combinations
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pomograde.core.errors import PomogradeError
from pomograde.core.labels import DEFECTS
from pomograde.core.validation import FileModel
from pomograde.core.verdict import REJECT, REVIEW
from pomograde.grading.mistakes import Mistake
from pomograde.grading.varieties import find_variety

ShapeClass = Literal["A", "B", "reject"]
SHAPE_CLASSES: tuple[ShapeClass, ...] = get_args(ShapeClass)
KINDS = {kind.text: kind for kind in DEFECTS}
UNITS = {
    "area": ("cm2", "percent", "inch"),
    "length": ("cm",),
    "red": ("percent",),
    "shape": ("shape class",),
    "shape A": ("percent",),
    "diameter": ("mm",),
    "weight": ("g",),
    "brix": ("brix",),
}
PLAUSIBLE = {"red": (1, 100), "diameter": (20, 200), "weight": (5, 2000), "brix": (1, 40)}
"""A bound or a measurement outside these is in another unit, such as 0.6 for 60%."""

Packing = Literal["layered", "loose"]
SizedBy = Literal["diameter", "weight"]
PercentBy = Literal["count", "weight"]


def check_brix(brix: float | None) -> None:
    """Refuse a °Brix that no apple has."""
    low, high = PLAUSIBLE["brix"]
    if brix is not None and not low <= brix <= high:
        raise PomogradeError(f"°Brix must be between {low} and {high}, not {brix:g}")


def _number(value: Any) -> Any:
    """Read "1 1/8" as the law writes it."""
    if isinstance(value, str):
        try:
            if mixed := re.fullmatch(r"(\d+ )?(\d+)/(\d+)", value.strip()):
                return int(mixed[1] or 0) + int(mixed[2]) / int(mixed[3])
            return float(value)
        except (ValueError, ArithmeticError):
            raise ValueError(f"{value!r} is not a number; write it like 0.25, no unit") from None
    return value


def _shape_number(shape: Any, grade: str) -> int:
    """A shape class's place in `SHAPE_CLASSES`, from its name or from that number."""
    for number, name in enumerate(SHAPE_CLASSES):
        if shape in (number, name, name.lower()):
            return number
    raise Mistake('a shape class is "A", "B" or "reject"', "at_most", grade)


def _variety(name: str) -> str:
    try:
        return find_variety(name).name
    except PomogradeError as error:
        raise ValueError(str(error)) from error


Amount = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True), BeforeValidator(_number)]
Percent = Annotated[Amount, Field(le=100)]
Share = Annotated[Amount, Field(le=1)]
Grams = Annotated[int, Field(ge=1, le=2000)]
Varieties = list[Annotated[str, AfterValidator(_variety)]]


class LimitTable(FileModel):
    """One measurement with its bound in each class."""

    label: str | None = None
    measure: Literal["area", "length", "red", "shape", "shape A", "diameter", "weight", "brix"]
    kinds: list[str] = []
    elongated: bool | None = None
    dense: bool | None = None
    unit: str
    at_most: dict[str, Amount] = {}
    at_least: dict[str, Amount] = {}
    colour_groups: list[Literal["A", "B", "C", "D"]] = []
    varieties: Varieties = []
    except_varieties: Varieties = []
    except_marks: list[Literal["R", "M", "V"]] = []
    clause: str = ""
    house_rule: str | dict[str, str] = {}
    customer: list[str] = []
    """The classes whose bounds a specification has set; filled in on loading."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        units = UNITS.get(str(table.get("measure")), ("",))
        table = {"unit": units[0]} | table
        if table.get("measure") == "shape" and isinstance(bounds := table.get("at_most"), dict):
            table["at_most"] = {name: _shape_number(shape, name) for name, shape in bounds.items()}
        return table

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.unit not in UNITS[self.measure]:
            raise Mistake(
                f"the unit of {self.measure} is {' or '.join(UNITS[self.measure])}", "unit"
            )
        of_defects = self.measure in ("area", "length")
        if of_defects != bool(self.kinds) or not set(self.kinds) <= set(KINDS):
            raise Mistake(
                f"area and length, and only they, need kinds from: {', '.join(KINDS)}", "kinds"
            )
        if self.at_least and (of_defects or self.measure == "shape"):
            raise Mistake(f"{self.measure} takes at_most, not at_least", "at_least")
        low, high = PLAUSIBLE.get(self.measure, (0, 100))
        for key, bounds in (("at_most", self.at_most), ("at_least", self.at_least)):
            for grade, bound in bounds.items():
                if bound and not low <= bound <= high:
                    message = f"{bound:g} is not between {low} and {high} {self.unit}"
                    raise Mistake(message, key, grade)
        if self.at_most and max(self.at_least.values(), default=0) > min(self.at_most.values()):
            raise Mistake("at_least is over at_most", "at_least")
        return self


class MinimumSize(FileModel):
    """The smallest fruit of any class, by diameter or by weight; smaller if it is sweet."""

    diameter_mm: Amount
    weight_g: Amount
    sweet_brix: Amount
    sweet_diameter_mm: Amount
    sweet_weight_g: Amount
    miniature_brix: Amount
    unknown_brix: Literal["reject", "review"] = "reject"
    """The class of a fruit that is large enough only if it is sweet, while that is not known."""
    clause: str = ""


class Tolerances(FileModel):
    """What a lot of one class may hold, in percent of its fruit."""

    below: dict[str, Percent]
    decay: Percent | None = None
    spread_mm: dict[Packing, Amount] = {}
    spread_g: dict[Packing, list[tuple[Grams, Grams]]] = {}
    """Rows of the lightest fruit's weight, from which the row holds, and the range allowed."""
    clause: str = ""


class SizeTolerances(FileModel):
    """The percent of a lot that may miss the rules on size."""

    total: Percent | None = None
    under: Percent | None = None
    over: Percent | None = None
    none_under_by_mm: Amount | None = None
    none_under_by_g: Amount | None = None
    double_spread_varieties: Varieties = []
    clause: str = ""


class Evidence(FileModel):
    """How sure a measurement must be. `standards/common.toml` explains each value."""

    unscaled_diameters_mm: tuple[Amount, Amount]
    whole_surface: Share
    possible_defect: Share
    certain_defect: Share
    certain_rot: Share = 0
    """The rules that version 0.1.0 stored with its results do not state it."""
    rival_kind: Share | None = None
    """Has no effect. The rules that version 0.1.0 stored with its results state it."""
    speck: Share
    certain_shape: Share
    settled_classes: int


class StandardFile(FileModel):
    """A whole standard, after what it extends has been merged in."""

    format: Literal[1] = 1
    title: str
    source: str = ""
    classes: dict[str, str] = Field(min_length=1)
    never_assessed: list[str] = []
    sample: Annotated[int, Field(ge=1, strict=True)] | None = None
    """The number of fruit whose shares decide a lot. Without it, only the intervals do."""
    by_weight_over_mm: Amount | None = None
    """A lot's percentages are by weight if its diameters differ by more than this."""
    limits: dict[str, LimitTable]
    minimum_size: MinimumSize | None = None
    tolerances: dict[str, Tolerances]
    size_tolerances: SizeTolerances = SizeTolerances.model_construct()
    evidence: Evidence

    @model_validator(mode="after")
    def _check_classes(self) -> Self:
        if taken := {REJECT, REVIEW} & set(self.classes):
            raise Mistake(f"a class cannot be named {REJECT} or {REVIEW}", "classes", min(taken))
        if odd := set(self.tolerances) ^ set(self.classes):
            message = f"tolerances are needed for exactly: {', '.join(self.classes)}"
            raise Mistake(
                message, "classes" if min(odd) in self.classes else "tolerances", min(odd)
            )
        tables = {("tolerances", name, "below"): t.below for name, t in self.tolerances.items()}
        for name, limit in self.limits.items():
            tables["limits", name, "at_most"] = limit.at_most
            tables["limits", name, "at_least"] = limit.at_least
        for where, table in tables.items():
            if unknown := set(table) - set(self.classes):
                message = f"no class {min(unknown)}; the classes are {', '.join(self.classes)}"
                raise Mistake(message, *where, min(unknown))
        return self

    def looser_than_below(self, name: str) -> list[tuple[str, str, str]]:
        """Where the limit allows a class more than a lower one: the key and both classes."""
        limit = self.limits[name]
        return [
            (key, better, worse)
            for key, bounds, sign in (
                ("at_most", limit.at_most, 1),
                ("at_least", limit.at_least, -1),
            )
            for better, worse in combinations(filter(bounds.__contains__, self.classes), 2)
            if sign * bounds[better] > sign * bounds[worse]
        ]
