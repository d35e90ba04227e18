"""The cases of ``python -m benchmarks.line``."""

import socket
import time
from argparse import Namespace
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import combinations
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import cv2
import numpy as np
import psutil

from benchmarks.line_apples import DIAMETER_PX, Turn, turntable
from pomograde.grader import Settings
from pomograde.line import FruitResult, Line, LineOptions, Played, Recording, open_source
from pomograde.line.io.addresses import LOOPBACK
from pomograde.line.io.frames import Source
from pomograde.line.plc import SimulatedPlc
from pomograde.simulate.conveyor import Conveyor

LANES, PITCH_PX = 3, 190
STEP_PX = PITCH_PX / 3
"""So 30 fruit a second are 30 frames a second. A fruit turns by 30° in each."""
MM_PER_PX = 75 / DIAMETER_PX
"""The set has no scale, so every apple is taken to be 75 mm."""
TARGET_PER_S = 45
_MEMORY_EVERY = 50


class Figure(NamedTuple):
    """A measurement, with its target where it has one."""

    label: str
    value: float
    low: float | None = None
    high: float | None = None


@dataclass
class Bench:
    """The command's options, and the apples that all cases share."""

    folder: Path
    options: Namespace

    @cached_property
    def turns(self) -> list[Turn]:
        """The turns of the real apples."""
        return turntable(self.options.data)

    def drawn(self, count: int) -> list[Turn]:
        """So many fruit, drawn at random."""
        return [
            self.turns[i] for i in np.random.default_rng(0).integers(len(self.turns), size=count)
        ]

    def video(self, conveyor: Conveyor) -> Source:
        """The conveyor's run as an MPEG-4 file."""
        path = self.folder / "belt.mp4"
        writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, conveyor.size_wh)
        for rgb in conveyor.frames(STEP_PX):
            writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        writer.release()
        return open_source(path)


def _conveyor(turns: Sequence[Turn]) -> Conveyor:
    """Each fruit starts on a side of its own."""
    rows = Conveyor.in_rows([turn.looks for turn in turns], lanes=LANES, pitch_px=PITCH_PX)
    return replace(rows, turn_px=12 * STEP_PX)


class Tally:
    """Runs a line, and names the true fruit of each result from its frame and place alone."""

    def __init__(self, bench: Bench, conveyor: Conveyor, source: Source) -> None:
        self._starts = np.array([complex(r.start_px, r.y_px) for r in conveyor.riders])
        self.results = np.zeros(len(self._starts), int)
        self.grades: list[str | None] = [None] * len(self._starts)
        self.times, self.processor_s, self.megabytes = array("d"), array("d"), array("d")
        self.stored_ms = array("d")
        self.phantoms = self.views = 0
        with socket.create_server((LOOPBACK, 0)) as free:
            port = free.getsockname()[1]
        options = LineOptions(lanes=LANES, workers=2, modbus=str(port), rejects_mb=20)
        settings = Settings(mm_per_px=MM_PER_PX, model=bench.options.model)
        line = Line(source, mkdtemp(dir=bench.folder), settings, options, on_result=self._take)
        with SimulatedPlc(LOOPBACK, port) as self.plc:
            self.status = line.run().status

    def _take(self, result: FruitResult) -> None:
        place = result.place
        start = complex(place.position_px - place.frame * STEP_PX, place.across_px)
        apart_px = np.abs(self._starts - start)
        if apart_px.min() < PITCH_PX / 3:
            self.results[apart_px.argmin()] += 1
            self.grades[apart_px.argmin()] = result.grade
        else:
            self.phantoms += 1
        if len(self.times) % _MEMORY_EVERY == 0:
            family = [psutil.Process(), *psutil.Process().children()]
            self.megabytes.append(sum(one.memory_info().rss for one in family) / 1e6)
            self.processor_s.append(sum(sum(one.cpu_times()[:2]) for one in family))
        self.times.append(time.monotonic())
        self.stored_ms.append(1000 * (time.time() - datetime.fromisoformat(place.time).timestamp()))
        self.views += result.views

    def counts(self) -> Iterator[Figure]:
        """Whether each fruit had exactly one result."""
        yield Figure("fruit", len(self.results))
        yield Figure("missed", int((self.results == 0).sum()), high=0)
        yield Figure("doubled", int((self.results - 1).clip(0).sum()) + self.phantoms, high=0)
        yield Figure("not taken by the PLC", len(self.times) - len(self.plc.taken), high=0)
        yield Figure("to the safe outlet by a fault", sum(self.status.faults.values()))
        yield Figure("views a fruit", self.views / len(self.times))

    @property
    def rate(self) -> float:
        """Fruit a second, from the first result to the last."""
        return (len(self.times) - LANES) / (self.times[-1] - self.times[0])

    @property
    def share_by_class(self) -> float:
        """The share of the fruit whose result has no fault."""
        return (len(self.times) - sum(self.status.faults.values())) / len(self.results)

    def speed(self) -> Iterator[Figure]:
        """The rate, and the processor's time."""
        yield Figure("fruit a second", self.rate, low=TARGET_PER_S)
        if fruit := _MEMORY_EVERY * (len(self.processor_s) - 1):
            used_s = self.processor_s[-1] - self.processor_s[0]
            yield Figure("processor ms a fruit, all processes", 1000 * used_s / fruit)


def file(bench: Bench) -> Iterator[Figure]:
    """An MPEG-4 file, as fast as it goes, decoding included."""
    conveyor = _conveyor(bench.drawn(bench.options.short))
    tally = Tally(bench, conveyor, bench.video(conveyor))
    yield from tally.counts()
    yield from tally.speed()


def latency(bench: Bench) -> Iterator[Figure]:
    """A live source, on which three fruit leave at a time. Composing its frames is included."""
    conveyor = _conveyor(bench.drawn(bench.options.short))
    for rate in [bench.options.rate] if bench.options.rate else (15, TARGET_PER_S):
        yield Figure("fruit a second offered", rate)
        tally = Tally(bench, conveyor, _played(conveyor, rate))
        yield from tally.counts()
        yield Figure("fruit a second sorted by class", rate * tally.share_by_class)
        yield Figure("frames dropped", tally.status.dropped_frames)
        median_ms, p99_ms = np.percentile(tally.stored_ms, [50, 99])
        yield Figure("ms from last frame to verdict on the disk, median", median_ms)
        yield Figure("99th percentile", p99_ms, high=100)
        ages_ms = [slot.age_ms for slot in tally.plc.taken]
        yield Figure("to a PLC that polls every 20 ms, 99th percentile", np.percentile(ages_ms, 99))


def overload(bench: Bench) -> Iterator[Figure]:
    """A live source that offers 1.5 times the rate that this computer holds on the same frames."""
    conveyor = _conveyor(bench.drawn(bench.options.short))
    held = Tally(bench, conveyor, Recording(conveyor.frames(STEP_PX))).rate
    tally = Tally(bench, conveyor, _played(conveyor, 1.5 * held))
    yield from tally.counts()
    yield Figure("frames dropped", tally.status.dropped_frames)
    yield Figure("fruit a second held from a recording", held)
    yield Figure("fruit a second offered", 1.5 * held)
    yield Figure(
        "fruit a second sorted by class", 1.5 * held * tally.share_by_class, low=0.8 * held
    )


def _played(conveyor: Conveyor, fruit_per_s: float) -> Source:
    return Played(conveyor.frames(STEP_PX), fruit_per_s / LANES * PITCH_PX / STEP_PX)


def classes(bench: Bench) -> Iterator[Figure]:
    """Each turn passes several times in an MPEG-4 file. Only `val` is new to the models."""
    conveyor = _conveyor(bench.turns * bench.options.passes)
    tally = Tally(bench, conveyor, bench.video(conveyor))
    yield from tally.counts()
    turn_of = {id(turn.looks): turn for turn in bench.turns}
    passes = [(turn_of[id(r.turn)], g) for r, g in zip(conveyor.riders, tally.grades, strict=True)]
    for split in ("val", "train"):
        yield from _class_figures(split, [one for one in passes if one[0].split == split])


def _class_figures(split: str, passes: Sequence[tuple[Turn, str | None]]) -> Iterator[Figure]:
    flawed, sound = ([g for turn, g in passes if turn.flawed is kind] for kind in (True, False))
    grades = [grade for _, grade in passes]
    yield Figure(
        f"{split}: passes, of {len({turn.fruit for turn, _ in passes})} apples", len(passes)
    )
    missed = sum(grade in ("extra", "I") for grade in flawed)
    yield Figure(f"  flawed in Extra or I, of {len(flawed)}", missed, high=0)
    yield Figure(f"  sound rejected, of {len(sound)}", sound.count("reject"), high=0)
    yield Figure("  % review", 100 * grades.count("review") / len(grades), high=10)
    for label, alike in (
        ("from another side", lambda one, other: one is other),
        ("about another axis", lambda one, other: one is not other and one.fruit == other.fruit),
    ):
        if same := [a[1] == b[1] for a, b in combinations(passes, 2) if alike(a[0], b[0])]:
            yield Figure(f"  % the same class when it passes {label}", 100 * np.mean(same))
    for name, own in (("flawed", flawed), ("sound", sound)):
        for grade, count in Counter(own).most_common():
            yield Figure(f"  {name}: {grade}", count)


def endurance(bench: Bench) -> Iterator[Figure]:
    """A long run of arrays, composing them included."""
    conveyor = _conveyor(bench.drawn(bench.options.fruit))
    tally = Tally(bench, conveyor, Recording(conveyor.frames(STEP_PX)))
    yield from tally.counts()
    yield from tally.speed()
    if len(tally.megabytes) >= 5:
        _, early, _, _, late = map(np.median, np.array_split(tally.megabytes, 5))
        yield Figure("MB in the second fifth, the cut-outs included", early)
        yield Figure("MB more in the last fifth", late - early, high=15)


CASES = {case.__name__: case for case in (file, latency, overload, classes, endurance)}
