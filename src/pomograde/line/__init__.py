"""A sorting line: frames in, one verdict for each fruit out.

>>> camera = LiveFrames()  # The camera's own callback calls camera.put(rgb).
>>> Line(camera, "results", options=LineOptions(modbus="5020"), on_result=print).run()
"""

from pomograde.line.alarms import Alarm
from pomograde.line.frames import LiveFrames, Recording
from pomograde.line.options import LineOptions
from pomograde.line.result import Fault, Result
from pomograde.line.runner import Line, Outcome
from pomograde.line.sources import Played, open_source
from pomograde.line.status import Status

__all__ = [
    "Alarm",
    "Fault",
    "Line",
    "LineOptions",
    "LiveFrames",
    "Outcome",
    "Played",
    "Recording",
    "Result",
    "Status",
    "open_source",
]
