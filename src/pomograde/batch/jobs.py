"""Which photos are graded together, under which name, and whether they have changed."""

import hashlib
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pomograde.batch.finding import PhotoFile, as_text, natural_order
from pomograde.core.errors import PomogradeError

MAX_GROUP_PHOTOS = 400
_PLACE_ON_TRAY = re.compile(r"(.*)#[0-9]+")
# For one core and the quickest method. They size the tasks and the pool, and affect no result.
_SECONDS_PER_PHOTO = 0.008
_BYTES_PER_SECOND = 15e6


class Job(NamedTuple):
    """The photos of one fruit or tray."""

    name: str
    """The fruit's name; those on a tray are ``name#1``, ``name#2`` and so on."""
    photos: tuple[PhotoFile, ...]
    fingerprint: str
    """Changes when a photo is added, removed, renamed or written to."""
    seconds: float
    """The least that it is likely to take. `Pace` corrects this as the jobs are done."""


def plan_jobs(photos: Sequence[PhotoFile], group: str | None) -> list[Job]:
    """One job for each photo, or for each group: ``folder``, or a regular expression."""
    if group is None:
        return jobs_of({photo.image: [photo] for photo in photos})
    usable = [photo for photo in photos if photo.problem is None]
    groups = _by_folder(usable) if group == "folder" else _by_pattern(usable, group)
    return jobs_of(groups, photos, f"--group {group}")


def jobs_of(
    groups: dict[str, list[PhotoFile]], photos: Sequence[PhotoFile] = (), option: str = ""
) -> list[Job]:
    """A job for each group, and a failing one for each of `photos` that `option` put in none."""
    grouped = {photo.image for members in groups.values() for photo in members}
    for photo in photos:
        if photo.image not in grouped:
            problem = photo.problem or f"its path does not match {option}"
            groups[_free_name(photo.image, groups)] = [photo._replace(problem=problem)]
    for name in list(groups):
        if (place := _PLACE_ON_TRAY.fullmatch(name)) and place[1] in groups:
            groups[_free_name(name, groups)] = groups[name]
            del groups[name]
    return [_job(name, groups[name]) for name in sorted(groups, key=natural_order)]


def _free_name(name: str, groups: dict[str, list[PhotoFile]]) -> str:
    while name in groups:
        name += "'"
    return name


def _by_folder(photos: Sequence[PhotoFile]) -> dict[str, list[PhotoFile]]:
    """Each folder by its relative path, with more of its path where two would share a name."""
    members = defaultdict(list)
    for photo in photos:
        members[Path(photo.path).parent].append(photo)
    depths = {folder: max(1, inside[0].image.count("/")) for folder, inside in members.items()}
    while True:
        names = {
            folder: as_text(Path(*folder.parts[-depth:]).as_posix())
            for folder, depth in depths.items()
        }
        uses = Counter(names.values())
        if len(uses) == len(names):
            return {names[folder]: inside for folder, inside in members.items()}
        for folder, name in names.items():
            depths[folder] += uses[name] > 1


def _by_pattern(photos: Sequence[PhotoFile], group: str) -> dict[str, list[PhotoFile]]:
    advice = r'--group takes "folder", or an expression that captures the fruit, like "(.+)_\d+"'
    try:
        pattern = re.compile(group)
    except re.error as error:
        raise PomogradeError(f"{group} is not a regular expression: {error}. {advice}") from error
    if not pattern.groups:
        raise PomogradeError(f"{group} has no group in parentheses. {advice}")
    groups = defaultdict(list)
    for photo in photos:
        if (match := pattern.search(photo.relative)) and match[1]:
            groups[match[1]].append(photo)
    if photos and not groups:
        raise PomogradeError(f"--group {group} matches no photo; the first is {photos[0].relative}")
    return dict(groups)


def _job(name: str, photos: list[PhotoFile]) -> Job:
    if len(photos) > MAX_GROUP_PHOTOS:
        raise PomogradeError(
            f"one fruit or tray, {name}, would have {len(photos):,} photos; "
            f"the limit is {MAX_GROUP_PHOTOS}. If they show different fruit, group them otherwise"
        )
    stamps, seconds = [], _SECONDS_PER_PHOTO * len(photos)
    for photo in photos:
        try:
            status = os.stat(photo.path)  # noqa: PTH116, as a Path costs more than the call
        except OSError:  # Reading it will name the cause.
            continue
        # Copying tools put the old modification time back, but cannot do so with the change time.
        stamps.append((photo.image, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        seconds += status.st_size / _BYTES_PER_SECOND
    return Job(name, tuple(photos), hashlib.sha256(repr(stamps).encode()).hexdigest()[:24], seconds)
