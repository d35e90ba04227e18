"""Whole lines, with the real networks and workers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import psutil
import pytest
from line.made import json_lines, table
from line.servers import free_port, until

from pomograde.core.errors import PomogradeError
from pomograde.core.photo import Photo
from pomograde.grader import Grader, Settings
from pomograde.imaging.profile import Profile
from pomograde.line import Line, LineOptions, LiveFrames, Recording, pipeline
from pomograde.line.admission import Admission
from pomograde.line.demo import run_demo
from pomograde.line.io.frames import Frame
from pomograde.line.io.result_log import ResultLog
from pomograde.simulate.conveyor import Conveyor, Rider
from pomograde.simulate.cutouts import MM_PER_PX, Sprite
from pomograde.store import StoreError

SCALED = Settings(mm_per_px=MM_PER_PX)


def line_of(source, out, results, settings=SCALED, **options):
    options = LineOptions(workers=1, **options)
    return Line(source, out, settings, options, on_result=results.append)


def run(frames, out, settings=SCALED, **options):
    line_of(Recording(frames), out, results := [], settings, **options).run()
    return results


def the_worker():
    [worker] = [one for one in psutil.Process().children() if "serve()" in one.cmdline()[-1]]
    return worker


def test_touching_fruit_going_up_on_a_belt_that_stops_and_runs_back(turns, tmp_path):
    starts = [780, 628, 490, 344, 192, 54, -92, -244, -382, -528, -680, -818]
    riders = [Rider(turns[index % 3], x, 104) for index, x in enumerate(starts)]
    conveyor = replace(Conveyor.in_rows(turns), riders=riders)
    travels = [*range(0, 400, 50), *[400] * 5, *range(400, 200, -40), *range(200, 1151, 50)]
    results = run((np.rot90(conveyor.frame(travel)) for travel in travels), tmp_path)
    assert [result.sequence for result in results] == list(range(1, 13))
    assert [result.diameter_mm for result in results] == pytest.approx([80, 72, 66] * 4, abs=3)
    assert [result.fault for result in results[:2] + results[-2:]] == ["half-seen"] * 4
    assert {result.outlet for result in results if result.fault} == {0}
    assert [(result.fault, result.views) for result in results[4:8]] == [(None, 6)] * 4
    assert [result.grade == "reject" for result in results[4:8]] == [True, False, False, True]


def test_doubled_and_sliding_fruit_go_to_the_safe_outlet(turns, tmp_path):
    red, _, striped = turns
    riders = [(red, -95), (striped, -195), (striped[:1], -420), (striped, -620)]
    conveyor = replace(Conveyor.in_rows(turns), riders=[Rider(*rider, 104) for rider in riders])
    results = run(conveyor.frames(50), tmp_path)
    assert [result.fault for result in results] == ["doubled", "doubled", "half-seen", None]
    assert [result.outlet for result in results[:3]] == [0, 0, 0]
    assert "Safe outlet: doubled" in table(tmp_path / "fruit.csv")[0]["reasons"]
    assert "without turning" in results[2].reasons[-1]
    assert (tmp_path / "rejects/fruit-000002.jpg").exists()


def test_outlets_change_and_a_worker_dies_while_running(turns, tmp_path):
    rules = 'safe_outlet = 9\n[[outlet]]\nclass = ["extra", "I", "II", "reject", "review"]\n'
    (outlets := tmp_path / "outlets.toml").write_text(rules + "number = 1")
    conveyor, results, alarms = Conveyor.in_rows(turns[:1]), [], []

    def frames():
        yield from conveyor.frames(60)
        until(lambda: results)
        for told, number in enumerate(("", "-22", "22")):
            outlets.write_text(f"{rules}number = {number}")
            while len(alarms) == told:
                yield conveyor.frame(0)
        the_worker().kill()
        yield from conveyor.frames(60)
        yield from conveyor.frames(60)

    options = LineOptions(workers=1, outlets=outlets)
    told = {"on_result": results.append, "on_alarm": alarms.append}
    outcome = Line(Recording(frames()), tmp_path / "out", SCALED, options, **told).run()
    assert "not valid TOML" in alarms[0].message
    assert "greater than or equal to 0" in alarms[1].message
    assert [(r.outlet, r.fault) for r in results] == [(1, None), (9, "faulted"), (22, None)]
    assert "has been replaced" in results[1].reasons[0]
    assert outcome.status.faults["faulted"] == 1
    assert "1 fruit could not be graded" in outcome.problems[0]
    assert [row["image"] for row in table(tmp_path / "out/errors.csv")] == ["fruit-000002"]
    assert "grading" in [alarm["alarm"] for alarm in json_lines(tmp_path / "out/alarms.jsonl")]


class EveryOtherFrame:
    live, recorded, name = True, True, "camera"

    def __init__(self, frames):
        self.frames = frames

    def __iter__(self):
        return (Frame(rgb, 2 * n, n / 10) for n, rgb in enumerate(self.frames))


def test_a_hung_worker_holds_up_no_result(turns, tmp_path):
    def frames():
        the_worker().suspend()
        yield from Conveyor.in_rows(turns).frames(60)

    line = line_of(EveryOtherFrame(frames()), tmp_path, results := [], deadline_ms=50)
    status = line.run().status
    assert [(r.outlet, r.grade) for r in results] == [(0, "review")] * 3
    assert status.faults["late"] == 3
    assert status.dropped_frames == status.frames - 1
    assert "overload" in status.alarms


def test_a_shed_fruit_takes_the_safe_outlet_and_the_others_their_own(turns, tmp_path, monkeypatch):
    answers = iter([True, False, True])
    monkeypatch.setattr(Admission, "admits", lambda _: next(answers))
    source = EveryOtherFrame(Conveyor.in_rows(turns).frames(60))
    status = line_of(source, tmp_path, results := [], deadline_ms=60_000).run().status
    assert [(r.fault, r.views) for r in results] == [(None, 6), ("late", 0), (None, 6)]
    assert (results[1].outlet, results[1].grade) == (status.safe_outlet, "review")
    assert "too busy" in results[1].reasons[-1]
    assert "overload" in [alarm["alarm"] for alarm in json_lines(tmp_path / "alarms.jsonl")]


def test_a_recording_sheds_nothing(turns, tmp_path, monkeypatch):
    monkeypatch.setattr(Admission, "admits", lambda _: False)
    [result] = run(Conveyor.in_rows(turns[:1]).frames(60), tmp_path)
    assert (result.fault, result.views) == (None, 6)


def test_a_hung_worker_is_replaced(turns, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "WORKER_TIMEOUT_S", 3)
    conveyor = Conveyor.in_rows(turns[:1])

    def frames():
        the_worker().suspend()
        yield from conveyor.frames(60)
        yield from conveyor.frames(60)

    assert [(r.fault, r.views) for r in run(frames(), tmp_path)] == [("faulted", 0), (None, 6)]


def test_a_profile_of_colours_alone_cannot_sort_by_size(tmp_path):
    rules = 'safe_outlet = 9\n[[outlet]]\nnumber = 1\nclass = "I"\nmin_diameter_mm = 70'
    (outlets := tmp_path / "outlets.toml").write_text(rules)
    with pytest.raises(PomogradeError, match="sorting by size needs"):
        line_of(Recording([]), tmp_path, [], Settings(profile=Profile()), outlets=outlets)


def test_library_calls_take_plain_values_and_name_slips(tmp_path):
    (outlets := tmp_path / "outlets.toml").write_text("safe_outlet = 9")
    with pytest.raises(PomogradeError, match="missing"):
        line_of(Recording([]), tmp_path, [], outlets=str(outlets))
    with pytest.raises(PomogradeError, match=r"Recording\(arrays\)"):
        Line([np.zeros((99, 99, 3), np.uint8)], tmp_path)


def test_a_silent_camera_raises_an_alarm_and_stop_ends_the_run(turns, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "CAMERA_SILENCE_S", 0.15)
    monkeypatch.setattr(pipeline, "DRAIN_TIMEOUT_S", 0.1)
    camera, alarms = LiveFrames(), []
    options = LineOptions(workers=1, modbus=free_port())
    line = Line(
        camera, tmp_path, None, options, on_alarm=lambda a: a.alarm == "camera" and alarms.append(a)
    )
    with ThreadPoolExecutor(1) as threads:
        running = threads.submit(line.run)
        try:
            until(lambda: alarms)
            camera.put(Conveyor.in_rows(turns).frame(700))
            until(lambda: len(alarms) > 1)
        finally:
            line.stop()
    assert [alarm.active for alarm in alarms[:2]] == [True, False]
    assert running.result().status.fruit == len(table(tmp_path / "fruit.csv")) == 3
    assert running.result().problems == ("the PLC did not take the last 3 results",)


def test_a_full_disk_stops_the_line_without_a_gap(turns, tmp_path, monkeypatch):
    add = ResultLog.add

    def add_but_the_second(self, fruit, arrived):
        if fruit.result.sequence == 2:
            raise StoreError("the disk is full")
        add(self, fruit, arrived)

    monkeypatch.setattr(ResultLog, "add", add_but_the_second)
    with pytest.raises(PomogradeError, match="disk is full"):
        run(Conveyor.in_rows(turns).frames(60), tmp_path)
    assert [message["sequence"] for message in json_lines(tmp_path / "results.jsonl")] == [1]


def test_the_demo_s_plc_hears_what_the_line_keeps(turns, tmp_path):
    conveyor = Conveyor.in_rows(turns[:2], lanes=2)
    outcome, taken = run_demo(conveyor, tmp_path, lambda _: None, lambda _: None)
    kept = json_lines(tmp_path / "results.jsonl")
    assert [(slot.outlet, slot.lane) for slot in taken] == [(m["outlet"], m["lane"]) for m in kept]
    assert sorted(slot.lane for slot in taken) == [1, 2]
    assert outcome.problems == ()


def cut_out(path):
    """A turntable frame, which shows its apple on white, at 150 px."""
    bgr = cv2.copyMakeBorder(cv2.imread(str(path)), *[10] * 4, cv2.BORDER_CONSTANT, value=[255] * 3)
    rgb = cv2.resize(bgr[..., ::-1], (180, 180), interpolation=cv2.INTER_CUBIC)
    contours, _ = cv2.findContours((rgb.min(axis=2) < 215).view("u1"), cv2.RETR_EXTERNAL, 1)
    body = cv2.fillPoly(np.zeros((180, 180), "u1"), [max(contours, key=cv2.contourArea)], 1)
    return Sprite.of(rgb, cv2.erode(body, None, iterations=2))


def test_real_apples_are_counted_and_graded_as_from_stills(data, tmp_path):
    rows = [row for row in table(data / "turntable/index.csv") if row["split"] == "val"]
    turns = {}
    for row in sorted(rows, key=lambda row: int(row["frame"])):
        turns.setdefault((row["fruit"], row["turn"]), []).append(data / "turntable" / row["image"])
    turns = [[cut_out(paths[len(paths) * i // 18]) for i in range(18)] for paths in turns.values()]
    conveyor = Conveyor.in_rows(turns, lanes=2)
    results = run(conveyor.frames(50), tmp_path, Settings(), lanes=2)
    assert [(result.views, result.fault) for result in results] == [(6, None)] * len(turns)
    # As stills 60° apart, these apples' views seldom register, and prove two thirds of the skin.
    assert np.median([result.surface_seen for result in results]) > 0.85
    grader, views, grades = Grader(Settings(model="fast")), table(tmp_path / "views.csv"), []
    for result in results:
        # Its true rider, alone, as that was turned in the frames of its views.
        start = complex(result.place.position_px - 50 * result.place.frame, result.place.across_px)
        rider = min(conveyor.riders, key=lambda one: abs(complex(one.start_px, one.y_px) - start))
        alone = replace(conveyor, riders=[rider])
        frames = [int(v["image"].split("#")[1]) for v in views if v["fruit"] == result.fruit]
        stills = [grader.views(Photo.from_array(alone.frame(50 * frame))) for frame in frames]
        still = grader.judge(result.fruit, [view for [view] in stills])
        # The views are evenly spread round the fruit, whether or not the stills register.
        red = np.mean([grader.measure("", one).red_fraction for one in stills])
        assert result.red_fraction == pytest.approx(red, abs=0.05)
        grades.append((result.grade, still.verdict.grade))
    # Only registered views can speak against a mark, so the line may doubt where the stills do not.
    decided = [pair for pair in grades if "review" not in pair]
    assert [line for line, _ in decided] == [still for _, still in decided]
    assert {"extra", "reject"} not in map(set, grades)
    assert ("reject", "reject") in grades
    assert len(decided) > len(turns) / 2, grades
