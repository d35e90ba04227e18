"""Conditions that an operator must know of."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntFlag
from threading import Lock

from pomograde.store.records import now


class Cause(IntFlag):
    """The values are the bits of the Modbus alarm register."""

    CAMERA = 1
    BROKER = 2
    PLC = 4
    LIGHT = 8
    OUTLETS = 16
    OVERLOAD = 32
    GRADING = 64
    VIDEO = 128


@dataclass(frozen=True, slots=True)
class Alarm:
    """An alarm that has begun or ended."""

    time: str
    alarm: str
    active: bool
    message: str


class Alarms:
    """The alarms that are on. Any thread may set them; `tell` hears of each change once."""

    def __init__(self, tell: Callable[[Alarm], None]) -> None:
        self._tell, self._lock = tell, Lock()
        self.active = Cause(0)

    def set(self, cause: Cause, problem: str | None) -> None:
        """Begin an alarm with this message, or end it with None."""
        with self._lock:
            if (cause in self.active) != bool(problem):
                self.active ^= cause
                self._tell(Alarm(now(), str(cause.name).lower(), bool(problem), problem or "over"))

    @property
    def names(self) -> list[str]:
        """Of the alarms that are on."""
        return [str(cause.name).lower() for cause in self.active]
