"""A trial from start to end. It is a batch in which each tray at each time is one job."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from pomograde.batch.finding import PhotoFile
from pomograde.batch.jobs import Job, jobs_of
from pomograde.batch.run import Batch, Request
from pomograde.batch.stored_views import VIEWS
from pomograde.core.errors import PomogradeError
from pomograde.core.table import column_name
from pomograde.grading.metadata import TRAY, Metadata
from pomograde.reports.methods import METHODS_FILE
from pomograde.reports.outputs import REPORT
from pomograde.runtime.folder import OutputFolder
from pomograde.runtime.pool import WorkerPool
from pomograde.runtime.publish import write_methods
from pomograde.store import StoredLot
from pomograde.trial.curves import Curves
from pomograde.trial.design import Design
from pomograde.trial.records import Recorder
from pomograde.trial.report import FIGURES, TrialReport
from pomograde.trial.series import follow_all
from pomograde.trial.tables import TABLES, TrialTables, user_columns

SUMMARY = "summary.csv"
_GROUPING_WORDS = ("treat", "trt", "group", "variety", "cultivar")
"""Without ``--by``, the first column whose name holds one of these makes the groups."""


class Trial(Batch):
    """The photos under one path, named by a pattern.

    Args:
        request: As for a batch, without `group`, `weights` and the lot's terms.
        out: The folder for the results.
        pattern: A regular expression with the named groups ``time``, and ``tray`` or ``fruit``.
        by: The columns whose values make the groups of the figures.
        time_format: For `datetime.strptime`, where dates would be ambiguous.
    """

    command = "trial"
    files = (*(f"{name}.csv" for name in TABLES), SUMMARY, REPORT, METHODS_FILE, *FIGURES.values())
    keeps = VIEWS

    def __init__(
        self,
        request: Request,
        out: Path,
        pattern: str,
        by: Sequence[str] = (),
        time_format: str | None = None,
    ) -> None:
        self._pattern, self._by, self._time_format = pattern, by, time_format
        self.findings: list[str] = []
        """After `run`: what the trial holds and lacks, as lines of text."""
        super().__init__(request, out)

    def _plan(self, photos: Sequence[PhotoFile]) -> tuple[list[Job], Metadata | None]:
        design = Design([photo.image for photo in photos], self._pattern, self._time_format)
        table = self._request.metadata
        shared = [*design.qualifiers, *[TRAY] * design.has_trays]
        metadata = Metadata.read(table, shared, design.read_times) if table else None
        self._user = user_columns(design, metadata.headings if metadata else ())
        self._groups = _grouping(self._user, self._by)
        by_image = {photo.image: photo for photo in photos}
        groups = {
            visit.key: [by_image[image] for image in visit.images]
            for series in design.series
            for visit in series.visits
        }
        return jobs_of(groups, photos, f"--pattern {self._pattern}"), metadata

    def _write(
        self,
        stored: StoredLot,
        folder: OutputFolder,
        images: Sequence[str],
        pool: WorkerPool | None,
    ) -> None:
        # These include photos on a drive that is away, whose rows are kept.
        design = Design(images, self._pattern, self._time_format)
        recorder, curves = Recorder(design, stored, self._criteria), Curves(design, self._groups)
        with (
            folder.replacing(self.files) as new,
            TrialTables(new, design, self._user, self.provenance) as tables,
            TemporaryFile("w+", encoding="utf-8", errors="backslashreplace", dir=new) as spool,
        ):
            report = TrialReport(design, curves, spool, len(stored.blob_sizes(VIEWS)))
            for series, followed in follow_all(folder.path, stored, design.series, pool):
                histories = list(recorder.histories(series, followed))
                curves.add(histories)
                for history in histories:
                    tables.add(history)
                    report.add(history)
            for error in stored.errors():
                tables.add_error(*error)
            curves.write(new / SUMMARY)
            write_methods(stored, new)
            report.write(new, stored, self._pattern)
            self.findings = report.findings()


def _grouping(columns: Sequence[str], by: Sequence[str]) -> dict[str, int]:
    """The columns that make the groups, each with its place."""
    places = {column_name(name): place for place, name in reversed([*enumerate(columns)])}
    if unknown := [name for name in by if column_name(name) not in places]:
        raise PomogradeError(
            f"--by {unknown[0]} is no further group of --pattern and no column of --metadata. "
            f"There are: {', '.join(columns) or 'none'}"
        )
    usual = [name for word in _GROUPING_WORDS for name in columns if word in name.lower()]
    chosen = (places[column_name(name)] for name in by or usual[:1])
    return {columns[place]: place for place in chosen}
