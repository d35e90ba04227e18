"""A folder of labelled photos: ``index.csv``, ``boxes.csv``, and masks of lesions and fruit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pomograde.core.errors import PomogradeError
from pomograde.core.labels import Label
from pomograde.core.table import Row, column_name, read_table, same_name
from pomograde.grading.schema import KINDS

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1, measured from the photo's top-left corner."""

_SOUND_WORDS = frozenset({"healthy", "sound", "good"})
_DEFECTIVE_WORDS = frozenset({"bad", "defective", *KINDS})
_YES_NO = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_FRUIT_BOXES = frozenset({"apple", "fruit"})
_NEUTRAL_BOXES = frozenset({"stem", "stalk", "calyx", "leaf", "sticker", "coin", "card"})
_CORNERS = ("x0", "y0", "x1", "y1")


@dataclass(frozen=True, slots=True, kw_only=True)
class Truth:
    """What is known of one photo."""

    image: str
    path: Path
    cells: dict[str, str]
    """Its row of the index."""
    lesion_mask: Path | None = None
    fruit_mask: Path | None = None
    fruit_boxes: tuple[Box, ...] = ()
    defect_boxes: tuple[Box, ...] | None = None
    """None where the folder boxes no defects, so that a mark cannot be called false."""
    sound: bool | None = None
    kind: Label | None = None
    label_rot: bool | None = None
    """For photos labelled healthy or rot: which of the two."""


def read_labelled(folder: Path, all_sound: bool = False) -> list[Truth]:
    """Every photo that the folder's ``index.csv`` lists, in its order."""
    if not (folder / "index.csv").is_file():
        raise PomogradeError(
            f"{folder} has no index.csv. Give a folder of labelled photos, or a folder of results "
            "together with --truth TABLE"
        )
    rows = read_table(folder / "index.csv", ("image",), ("label", "kind", "obvious_defects"))
    images: dict[str, Row] = {}
    for row in rows:
        if images.setdefault(same_name(row.text("image")), row) is not row:
            raise PomogradeError(f"{row.where}: {row.text('image')} is listed twice")
    fruit_boxes, defect_boxes = _read_boxes(folder / "boxes.csv", images)
    labels = {row.cells.get("label", "").lower() for row in rows}
    rot_trial = "rot" in labels and bool(labels & _SOUND_WORDS)

    truths = []
    for key, row in images.items():
        image = row.text("image").replace("\\", "/")
        label = row.cells.get("label", "").lower()
        sound = _stated_soundness(row)
        if defect_boxes.get(key):
            sound = False
        elif sound is None and all_sound:
            sound = True
        truths.append(
            Truth(
                image=image,
                path=folder / image,
                cells=row.cells,
                lesion_mask=_find_mask(folder / "lesion", image),
                fruit_mask=_find_mask(folder / "fruit", image),
                fruit_boxes=tuple(fruit_boxes.get(key, ())),
                defect_boxes=tuple(defect_boxes.get(key, ())) if defect_boxes else None,
                sound=sound,
                kind=KINDS.get(row.cells.get("kind", "").lower()),
                label_rot=label == "rot" if rot_trial and label in {"rot", *_SOUND_WORDS} else None,
            )
        )
    return truths


def select(truths: Sequence[Truth], conditions: Sequence[str]) -> list[Truth]:
    """The photos whose rows meet every condition: ``column=a,b`` or ``column!=a,b``."""
    chosen = list(truths)
    for condition in conditions:
        name, equals, listed = condition.partition("=")
        if not equals:
            raise PomogradeError(f"write the condition {condition!r} as COLUMN=VALUE")
        column = known_column(truths, name.removesuffix("!"))
        values = {same_name(value.strip()) for value in listed.split(",")}
        present = {same_name(truth.cells[column]) for truth in truths}
        if unknown := values - present:
            raise PomogradeError(
                f"no photo has {column} {min(unknown)!r}; index.csv has "
                + ", ".join(repr(value) for value in sorted(present)[:20])
            )
        wanted = not name.endswith("!")
        chosen = [t for t in chosen if (same_name(t.cells[column]) in values) == wanted]
    if not chosen:
        raise PomogradeError(f"no photo meets all of {', '.join(conditions)}")
    return chosen


def known_column(truths: Sequence[Truth], name: str) -> str:
    """The index's own name for a column that the user typed."""
    columns = truths[0].cells
    if (column := column_name(name)) not in columns:
        raise PomogradeError(f"index.csv has no column {name}; it has {', '.join(columns)}")
    return column


def _stated_soundness(row: Row) -> bool | None:
    if row.has("obvious_defects"):
        if (flag := row.cells["obvious_defects"].lower()) not in _YES_NO:
            raise PomogradeError(f"{row.where}: obvious_defects is {flag!r}; write 0 or 1")
        return not _YES_NO[flag]
    words = {row.cells.get(column, "").lower() for column in ("label", "kind")}
    if words & _DEFECTIVE_WORDS:
        return False
    return True if words & _SOUND_WORDS else None


def _find_mask(masks: Path, image: str) -> Path | None:
    """The mask of ``images/a/b.jpg`` is ``a/b.jpg.png`` or ``a/b.png``."""
    name = PurePosixPath(image.removeprefix("./").removeprefix("images/"))
    candidates = (masks / f"{name}.png", masks / name.parent / f"{name.stem}.png")
    return next((path for path in candidates if path.is_file()), None)


def _read_boxes(
    path: Path, images: dict[str, Row]
) -> tuple[dict[str, list[Box]], dict[str, list[Box]]]:
    """The boxes round fruit and round defects, by photo."""
    fruit: dict[str, list[Box]] = defaultdict(list)
    defects: dict[str, list[Box]] = defaultdict(list)
    for row in read_table(path, ("image", "label", *_CORNERS)) if path.exists() else ():
        if (key := same_name(row.text("image"))) not in images:
            raise PomogradeError(f"{row.where}: {row.text('image')} is not in index.csv")
        x0, y0, x1, y1 = (row.number(corner) for corner in _CORNERS)
        if x1 <= x0 or y1 <= y0:
            raise PomogradeError(f"{row.where}: x1 must be over x0, and y1 over y0")
        label = row.text("label").lower()
        if label not in _NEUTRAL_BOXES:
            (fruit if label in _FRUIT_BOXES else defects)[key].append((x0, y0, x1, y1))
    return fruit, defects
