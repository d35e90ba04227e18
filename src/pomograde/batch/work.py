"""What a worker does: from the files of a job to the measurements of its fruit."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pomograde.batch.extras import COCO, make_extras
from pomograde.batch.finding import PhotoFile
from pomograde.batch.jobs import Job
from pomograde.batch.stored_views import VIEWS, pack_views
from pomograde.core.apple import Apple
from pomograde.core.errors import PhotoError
from pomograde.core.view import View
from pomograde.grader import Grader, Survey, no_apple, views_by_fruit
from pomograde.imaging.decode import read_photo
from pomograde.reports.pictures import fruit_picture, tray_picture
from pomograde.runtime.worker import GraderSpec, cause_of, load_grader
from pomograde.store import FRUIT_PICTURE, OTHER_THINGS, TRAY_PICTURE, Blob

PICTURES = "pictures"


@dataclass(frozen=True, slots=True)
class WorkerConfig:
    """All that a worker needs to know besides its jobs."""

    grader: GraderSpec
    extras: frozenset[str] = frozenset()
    """What to make besides the results: `PICTURES`, `VIEWS`, masks, labels."""
    keep_views: bool = False

    def fingerprint(self, job: Job) -> str:
        """The text stored with the job's item, from which a later run sees if it is up to date."""
        return " ".join([job.fingerprint, *sorted(self.extras)])

    def is_met_by(self, stored_fingerprint: str, job: Job) -> bool:
        """Whether a stored item is of the same, unchanged photos, and has all the extras."""
        return {job.fingerprint, *self.extras} <= set(stored_fingerprint.split())


@dataclass(frozen=True, slots=True)
class JobResult:
    """What a worker returns for one job. The parent adds any weights, and judges the fruit."""

    job: Job
    fruit: tuple[tuple[Apple, tuple[View, ...]], ...] = ()
    """Each apple, and its views if the config keeps them."""
    errors: tuple[tuple[str, str], ...] = ()
    """Pairs of image and cause."""
    blobs: tuple[Blob, ...] = ()
    fingerprint: str = ""
    """Empty after an error, so that the next run tries the job again."""
    seconds: float = 0.0
    """What the job took."""

    @classmethod
    def failed(cls, job: Job, cause: str) -> "JobResult":
        """The result of a job of which nothing could be measured."""
        return cls(job, errors=tuple((photo.image, cause) for photo in job.photos))


def run_task(config: WorkerConfig, jobs: Sequence[Job]) -> list[JobResult]:
    """Measure some jobs in a worker, which keeps its `Grader` from task to task."""
    grader = load_grader(config.grader)
    return [measure_job(grader, config, job) for job in jobs]


def measure_job(grader: Grader, config: WorkerConfig, job: Job) -> JobResult:
    """Measure one fruit or tray. Whatever goes wrong with its photos becomes its errors."""
    start = time.perf_counter()
    return replace(_measure(grader, config, job), seconds=time.perf_counter() - start)


def _measure(grader: Grader, config: WorkerConfig, job: Job) -> JobResult:
    errors, views_per_photo, fruit = [], [], []
    blobs: list[Blob] = []
    for photo in job.photos:
        try:
            (views, others), made = _segment_photo(grader, config, photo)
        except Exception as error:
            errors.append((photo.image, cause_of(error)))
        else:
            blobs += made
            if others:
                blobs.append(Blob(OTHER_THINGS, photo.image, str(others).encode()))
            if views:
                views_per_photo.append(views)
            else:
                errors.append((photo.image, str(no_apple(others))))
    if not views_per_photo:
        return JobResult(job, errors=tuple(errors), blobs=tuple(blobs))
    try:
        for name, views in views_by_fruit(views_per_photo, job.name).items():
            apple = grader.measure(name, views)
            fruit.append((apple, tuple(views) if config.keep_views else ()))
            if PICTURES in config.extras:
                blobs.append(Blob(FRUIT_PICTURE, name, fruit_picture(apple, views)))
            if VIEWS in config.extras:
                blobs.append(Blob(VIEWS, name, pack_views(views)))
    except Exception as error:
        return JobResult.failed(job, cause_of(error))
    fingerprint = "" if errors else config.fingerprint(job)
    return JobResult(job, tuple(fruit), tuple(errors), tuple(blobs), fingerprint)


def _segment_photo(
    grader: Grader, config: WorkerConfig, file: PhotoFile
) -> tuple[Survey, list[Blob]]:
    """Do all the work that needs the whole photo, so that only one is in memory at a time."""
    if file.problem:
        raise PhotoError(file.problem)
    photo = read_photo(file.path, name=file.image, page=file.page)
    survey = grader.survey(photo)
    if not (views := survey.views):
        return survey, []
    # COCO names a photo's file, so it cannot refer to a later page of it.
    kinds = config.extras - {COCO} if file.page else config.extras
    blobs = list(make_extras(kinds, photo, views, file.path))
    if PICTURES in config.extras and (tray := tray_picture(photo, views)):
        blobs.append(Blob(TRAY_PICTURE, file.image, tray))
    return survey, blobs
