"""The standards on offer: the built-in ones, and customers' files in the data folder."""

import re
import tempfile
import tomllib
from contextlib import suppress
from itertools import count
from pathlib import Path

from pomograde.core.errors import PomogradeError
from pomograde.core.files import write_whole
from pomograde.grading.standard import BUILT_IN, Standard

FOLDER = "specifications"


class Specifications:
    """Standards by name. A name from a request is only ever looked up, and never opened."""

    def __init__(self, data: Path, default: Standard) -> None:
        self._folder, self._default = data / FOLDER, default

    def names(self) -> list[str]:
        """All names, the default first."""
        files = sorted(path.name for path in self._folder.glob("*.toml"))
        return list(dict.fromkeys([self._default.name, *BUILT_IN, *files]))

    def load(self, name: str | None) -> Standard:
        """The standard with this name, or the default."""
        if name is None or name == self._default.name:
            return self._default
        if name not in self.names():
            raise PomogradeError(f"no standard {name!r}; there are {', '.join(self.names())}")
        return Standard.load(name if name in BUILT_IN else self._folder / name)

    def add(self, file_name: str, content: bytes) -> Standard:
        """Check a customer's file and keep it. A different one of the same name is kept too."""
        words = re.findall(r"\w+", file_name.lower().removesuffix(".toml"))
        stem = "-".join(words)[:50] or "specification"
        _refuse_other_files(content)
        with tempfile.TemporaryDirectory() as scratch:
            trial = Path(scratch) / f"{stem}.toml"
            trial.write_bytes(content)
            Standard.load(trial)
        paths = (self._folder / f"{stem}{f'-{n}' * (n > 1)}.toml" for n in count(1))
        path = next(
            path
            for path in paths
            if (path.read_bytes() == content if path.exists() else path.name != self._default.name)
        )
        write_whole(path, content)
        return Standard.load(path)


def _refuse_other_files(content: bytes) -> None:
    """Keep an upload from reading this computer's files through ``extends``."""
    table = {}
    # `Standard.load` explains what is wrong with a file that cannot be parsed.
    with suppress(ValueError, RecursionError):
        table = tomllib.loads(content.decode("utf-8-sig"))
    for key, value in table.items():
        if key.strip().lower() == "extends" and str(value).strip().lower() not in BUILT_IN:
            raise PomogradeError(f"an uploaded specification may extend eu or usda, not {value!r}")
