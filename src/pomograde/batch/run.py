"""A batch from start to end: find, plan, skip what is stored, grade, store, write."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from pomograde.batch.criteria import Criteria
from pomograde.batch.extras import COCO, LABELME, write_extras
from pomograde.batch.finding import PhotoFile, as_text, find_photos, natural_order
from pomograde.batch.jobs import Job, plan_jobs
from pomograde.batch.summary import Progress, Summary, summarise, superseded
from pomograde.batch.update import LotUpdate
from pomograde.batch.work import PICTURES, JobResult, WorkerConfig
from pomograde.batch.workers import BatchWorkers
from pomograde.core.errors import PomogradeError
from pomograde.grader import Grader, Settings
from pomograde.grading.lot import Lot, LotTerms
from pomograde.grading.metadata import Metadata
from pomograde.grading.standard import BUILT_IN
from pomograde.reports.methods import METHODS_FILE
from pomograde.reports.outputs import BATCH_FILES
from pomograde.runtime.folder import MASKS, OutputFolder, Owner, claim, writing_in
from pomograde.runtime.pool import WorkerPool
from pomograde.runtime.publish import write_lot
from pomograde.runtime.worker import GraderSpec, cause_of
from pomograde.segment.model_file import SHIPPED
from pomograde.store import Item, LotInfo, LotRow, Store, StoredLot


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What to grade, how, and on which workers."""

    paths: Sequence[Path]
    settings: Settings = field(default_factory=Settings)
    group: str | None = None
    weights: Path | None = None
    metadata: Path | None = None
    terms: LotTerms = field(default_factory=LotTerms)
    masks: bool = False
    export: Sequence[str] = ()
    """``labelme``, ``coco`` or both."""
    workbook: bool | None = None
    workers: int | None = None
    """None uses all cores, or fewer for a small batch."""
    cluster: str | None = None


class Batch:
    """A request that has been checked and planned. Nothing is written before `run`.

    A subclass may group the photos otherwise (`_plan`) and write other files (`_write`).
    """

    command = "grade"
    files: Sequence[str] = (*BATCH_FILES, METHODS_FILE)
    keeps = PICTURES
    """The extra that the files are made from."""

    def __init__(self, request: Request, out: Path | None) -> None:
        if request.cluster and request.workers is not None:
            raise PomogradeError("give --workers or --cluster, not both")
        if request.workers is not None and request.workers < 1:
            raise PomogradeError(f"--workers is {request.workers}; it must be at least 1")
        if unknown := set(request.export) - {LABELME, COCO}:
            raise PomogradeError(f"--export is labelme or coco, not {min(unknown)!r}")
        if request.cluster:
            import_module("pomograde.batch.cluster")  # It says how to install Dask, if need be.
        self._request = request
        self._grader = Grader(_with_absolute_paths(request.settings))
        request.terms.check(self._grader.standard)
        self._other_files: list[str] = []
        photos = find_photos(request.paths, out, self._other_files.append)
        self._jobs, metadata = self._plan(photos)
        self._criteria = Criteria(
            self._grader.standard, request.settings.variety, request.weights, metadata=metadata
        )
        self._paths = sorted({as_text(str(path.resolve())) for path in request.paths})
        self._extras = {*request.export, MASKS} if request.masks else set(request.export)
        self.provenance = self._grader.provenance | self._criteria.provenance

    def items(self, *, keep_views: bool, progress: Progress | None = None) -> list[Item]:
        """Grade everything and store nothing."""
        config = WorkerConfig(GraderSpec.of(self._grader), keep_views=keep_views)
        with self._workers(isolate=False) as workers:
            tasks = self._graded(config, self._jobs, workers, progress)
            return sorted((item for items in tasks for item in items), key=lambda item: item.rank)

    def run(self, out: Path, progress: Progress | None = None) -> Summary:
        """Grade what the store in `out` lacks, then write the tables, masks and report."""
        owner, metadata = Owner(self.command, self._paths), self._criteria.metadata
        with claim(out, owner, self.files) as folder, Store(out) as store:
            folder.check(self.files)
            earlier = [row for row in store.lots() if row.info.source == self.command]
            stored = self._open_lot(store, earlier)
            resumed = next((row for row in earlier if row.id == stored.id), None)
            was_cut_short = resumed is not None and resumed.finished is None
            extras = frozenset(stored.info().details["extras"])
            config = WorkerConfig(GraderSpec.of(self._grader), extras)
            update = LotUpdate(stored, self._jobs, config)
            with self._workers(isolate=was_cut_short) as workers:
                for items in self._graded(config, update.to_do, workers, progress):
                    with store.transaction():
                        for item in items:
                            update.put(item)
                lot = self._write(stored, folder, update.images, workers.pool)
            with writing_in(out):
                kept_files = write_extras(
                    stored,
                    folder,
                    update.images,
                    asked=self._extras,
                    others=self.files,
                    prune=not update.unreadable,
                )
            stored.mark_finished()
            reused_photos = _count_photos(self._jobs) - _count_photos(update.to_do)
            if (reused_photos or update.held_fruit) and self._criteria.weighings:
                for apple in stored.apples():
                    self._criteria.weighings.join(apple)
            return replace(
                summarise(stored, out, lot, self._criteria),
                unmatched_metadata=tuple(metadata.unmatched()) if metadata else (),
                photos=_count_photos(self._jobs),
                reused_photos=reused_photos,
                dropped_fruit=tuple(update.dropped_fruit),
                held_fruit=tuple(update.held_fruit),
                kept_files=tuple(kept_files),
                other_files=tuple(self._other_files),
                moved_to=folder.moved_to,
                superseded=None if resumed else superseded(earlier, stored.info()),
            )

    def _plan(self, photos: Sequence[PhotoFile]) -> tuple[list[Job], Metadata | None]:
        """Group the photos, and read the user's table."""
        table = self._request.metadata
        return plan_jobs(photos, self._request.group), Metadata.read(table) if table else None

    def _write(
        self,
        stored: StoredLot,
        folder: OutputFolder,
        images: Sequence[str],
        pool: WorkerPool | None,
    ) -> Lot | None:
        """Write the `files`, once the store has the results of all the `images`."""
        workbook, metadata = self._request.workbook, self._criteria.metadata
        with folder.replacing(self.files) as new:
            return write_lot(stored, new, workbook=workbook, pool=pool, metadata=metadata)

    def _open_lot(self, store: Store, earlier: list[LotRow]) -> StoredLot:
        """The lot of these paths and settings.

        Other paths or settings make another lot, so a typing error destroys nothing.
        """
        request, paths = self._request, self._paths
        key = hashlib.sha256(repr((paths, request.group, self.provenance)).encode()).hexdigest()
        info = LotInfo(
            source=self.command,
            variety=request.settings.variety,
            terms=request.terms,
            provenance=self.provenance | {"group": request.group},
        )
        with store.transaction():
            stored = store.open_lot(info, self._grader.standard, key)
            # Extras that an earlier run made are made again, so that their files stay complete.
            made = (extra for row in earlier for extra in row.info.details.get("extras", ()))
            details = {"paths": paths, "extras": sorted({self.keeps, *self._extras, *made})}
            stored.update(replace(info, details=details))
            stored.set_metadata(self._criteria.metadata)
            stored.mark_finished(False)
        return stored

    def _workers(self, *, isolate: bool) -> BatchWorkers:
        request = self._request
        return BatchWorkers(
            self._grader, request.workers, request.cluster, request.paths[0], isolate=isolate
        )

    def _graded(
        self,
        config: WorkerConfig,
        jobs: Sequence[Job],
        workers: BatchWorkers,
        progress: Progress | None,
    ) -> Iterator[list[Item]]:
        """The items of `jobs`, judged, a task at a time."""
        total = _count_photos(self._jobs)
        done = total - _count_photos(jobs)
        if progress:
            progress(done, total)
        for task in workers.measure(config, jobs):
            yield [self._item(result) for result in task]
            done += sum(len(result.job.photos) for result in task)
            if progress:
                progress(done, total)

    def _item(self, result: JobResult) -> Item:
        """Judge a job's fruit. A failure becomes the job's error, and the batch continues."""
        try:
            fruit = tuple(self._criteria.judge(apple, views) for apple, views in result.fruit)
        except Exception as error:
            fruit, result = (), JobResult.failed(result.job, cause_of(error))
        key = result.job.name
        return Item(key, fruit, result.errors, result.blobs, result.fingerprint, natural_order(key))


def _count_photos(jobs: Sequence[Job]) -> int:
    return sum(len(job.photos) for job in jobs)


def _with_absolute_paths(settings: Settings) -> Settings:
    """Make the paths absolute, because a cluster's workers run in other folders."""
    files = {name: getattr(settings, name) for name in ("profile", "shape_model")}
    if settings.model not in SHIPPED:
        files["model"] = settings.model
    if str(settings.standard).strip().lower() not in BUILT_IN:
        files["standard"] = settings.standard
    absolute: dict[str, Any] = {
        name: Path(file).absolute() for name, file in files.items() if isinstance(file, str | Path)
    }
    return replace(settings, **absolute)
