"""Run each method on the same photos, score it, and print the table."""

import csv
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.peers.local_methods import run_lean_pipeline, run_model
from benchmarks.peers.overlays import write_sheet
from benchmarks.peers.peer_methods import Peers
from benchmarks.peers.score_maps import OWN_LEVEL, read_map, read_seconds
from benchmarks.peers.scoring import (
    OperatingPoint,
    best_within,
    curve,
    point_at,
    skin_marked,
    split_by_fruit,
)
from benchmarks.stopwatch import on_cores
from pomograde.evaluation.labelled import Truth, read_labelled

LIMITS = (0.1, 0.25, 0.5, 1.0)
"""False marks a view, at which the methods are compared."""
_PATCHCORES = ("patchcore-pytorch", "patchcore-openvino")


class MethodResult(NamedTuple):
    """One method's results."""

    seconds: float
    own: OperatingPoint
    skin_marked: float
    points: list[OperatingPoint]

    def found_at(self, limit: float) -> float:
        """The share found with no more than `limit` false marks a view."""
        return best_within(self.points, limit).found


def compare(light_box: Path, folder: Path, only: Sequence[str], *, processor_time: bool) -> None:
    """Print the table, and leave ``curves.csv`` and a sheet of each method's marks in `folder`."""
    fitting, truths = split_by_fruit(read_labelled(light_box.resolve()))
    peers, photos = Peers(folder, fitting), [truth.path for truth in truths]
    methods: dict[str, Callable[[Path], None]] = {
        "accurate": partial(run_model, "accurate", photos=photos),
        "fast": partial(run_model, "fast", photos=photos),
        "lean": partial(run_lean_pipeline, photos=photos),
        "plantcv": partial(peers.run_plantcv, truths=truths),
        "patchcore-pytorch": partial(peers.run_patchcore, "pytorch", truths=truths),
        "patchcore-openvino": partial(peers.run_patchcore, "openvino", truths=truths),
    }
    if unknown := set(only) - set(methods):
        raise SystemExit(f"no method {min(unknown)}; there are: {', '.join(methods)}")
    print(f"Peers fitted on {_counted(fitting)}.\nAll tested on {_counted(truths)}.")
    print(f"Median {'processor' if processor_time else 'wall-clock'} time a view, on one core.\n")
    print(f"{'':29}{'as set up':^30}{'found, at false marks a view of':>36}")
    print(f"{'':20}{'ms':>9}{'found':>8}{'false marks':>13}{'marked':>9}", end="")
    print("".join(f"{limit:9g}" for limit in LIMITS), flush=True)
    rows = {}
    for name in only or methods:
        with TemporaryDirectory() as scratch, on_cores(1):
            methods[name](out := Path(scratch))
            maps = [read_map(out, photo) for photo in photos]
            seconds = read_seconds(out, processor_time=processor_time)
        own, marked = point_at(maps, truths, OWN_LEVEL), skin_marked(maps, OWN_LEVEL)
        rows[name] = row = MethodResult(seconds, own, marked, curve(maps, truths, max(LIMITS)))
        write_sheet(folder / f"{name}.png", maps, truths, OWN_LEVEL)
        print(
            f"{name:20}{seconds * 1e3:9.1f}{own.found:8.0%}{own.false_marks:13.2f}{marked:9.1%}"
            + "".join(f"{row.found_at(limit):9.0%}" for limit in LIMITS),
            flush=True,
        )
    print("", *_targets(rows), sep="\n")
    with (folder / "curves.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["method", *OperatingPoint._fields])
        table.writerows((name, *point) for name, row in rows.items() for point in row.points)


def _counted(truths: Sequence[Truth]) -> str:
    fruit = {truth.cells["fruit"] for truth in truths}
    defects = [len(truth.defect_boxes or ()) for truth in truths]
    return (
        f"{len(fruit)} fruit: {len(truths)} views, {defects.count(0)} of them without a plain "
        f"defect, and {sum(defects)} defects"
    )


def _targets(rows: dict[str, MethodResult]) -> Iterator[str]:
    for ours, peer, least in (
        *(("accurate", one, 4) for one in _PATCHCORES),
        ("fast", "plantcv", 25),
    ):
        if ours in rows and peer in rows:
            speed = rows[peer].seconds / rows[ours].seconds
            yield f"{ours} has {speed:.1f} times the speed of {peer}; {_met(speed >= least, least)}"
    patchcores = [rows[name] for name in _PATCHCORES if name in rows]
    for limit in LIMITS if "accurate" in rows and patchcores else ():
        found = rows["accurate"].found_at(limit)
        theirs = max(row.found_at(limit) for row in patchcores)
        yield (
            f"At {limit:g} false marks accurate finds {found:.0%} and the better PatchCore "
            f"{theirs:.0%}; {_met(found > 0 and found >= 2 * theirs, 2)}"
        )


def _met(met: bool, times: int) -> str:
    return f"target {times} times: {'met' if met else 'MISSED'}"
