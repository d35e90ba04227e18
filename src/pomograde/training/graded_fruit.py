"""A user's table of fruit with shape grades, and the views of each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pomograde.core.errors import PhotoError, PomogradeError
from pomograde.core.table import read_table
from pomograde.core.view import Pose, View
from pomograde.grader import Grader
from pomograde.grading.schema import SHAPE_CLASSES
from pomograde.imaging.decode import read_photo
from pomograde.measure.apple import measure_apple
from pomograde.measure.shape_vector import Silhouettes

_POSES = {"stem": Pose((0, 0, 1)), "calyx": Pose((0, 0, -1)), "cheek": Pose((0, -1, 0))}


@dataclass(frozen=True, slots=True)
class GradedFruit:
    """One fruit, with its grade as an index into `SHAPE_CLASSES`."""

    name: str
    grade: int
    views: Silhouettes


def read_graded(
    table: Path, grader: Grader, progress: Callable[[int, int], None]
) -> list[GradedFruit]:
    """Read the columns image, fruit, grade and perhaps view; paths are relative to the table."""
    rows = read_table(table, ("image", "fruit", "grade"), ("view",))
    known = [grade.lower() for grade in SHAPE_CLASSES]
    grades: dict[str, int] = {}
    views: dict[str, list[View]] = {}
    for done, row in enumerate(rows, 1):
        name, grade, image = row.text("fruit"), row.text("grade"), row.text("image")
        stated = row.cells.get("view", "").lower()
        if grade.lower() not in known:
            raise PomogradeError(f"{row.where}: the grade is A, B or reject, not {grade!r}")
        if grades.setdefault(name, known.index(grade.lower())) != known.index(grade.lower()):
            raise PomogradeError(f"{row.where}: {name} has another grade on an earlier line")
        if stated and stated not in _POSES:
            raise PomogradeError(f"{row.where}: the view is stem, calyx or cheek, not {stated!r}")
        try:
            found = grader.views(read_photo(table.parent / image.replace("\\", "/")))
        except PhotoError as error:
            raise PomogradeError(f"{row.where}: {image}: {error}") from error
        if len(found) != 1:
            raise PomogradeError(f"{row.where}: {image} shows {len(found)} apples, not one")
        [view] = found
        if stated and (view.pose is None or view.pose.kind != stated):
            view = replace(view, pose=_POSES[stated])
        views.setdefault(name, []).append(view)
        progress(done, len(rows))
    return [
        GradedFruit(name, grade, Silhouettes.of(measure_apple(name, views[name]).views))
        for name, grade in grades.items()
    ]
