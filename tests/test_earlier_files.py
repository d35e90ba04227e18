"""Files that version 0.1.0 (commit 096aa65) wrote, and what that version read from them.

`line` is its `demo --line` with four fruit, and `registers.json` is what its Modbus server then
showed from address 10. `profile.toml` is from a photo of its mat by `Rig()`. The stores of `grade`
and the station, and the networks, are tested beside their packages.
"""

import json
import shutil
import tomllib
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest
from line.made import EU, STATUS, add_results, json_lines, open_log, table
from line.servers import HOST, free_port
from pymodbus.client import ModbusTcpClient
from rigs import Rig, diameter_mm, printed
from stations import client_of, station

from pomograde.batch.regrade import regrade
from pomograde.grader import Grader, Settings
from pomograde.grading.judge import judge
from pomograde.grading.shape_model import ShapeModel
from pomograde.grading.standard import Standard
from pomograde.imaging.calibration import calibrate_photo
from pomograde.imaging.profile import Profile
from pomograde.line.alarms import Alarms
from pomograde.line.io.modbus import ModbusServer
from pomograde.line.io.outbox import RESULT, Outbox
from pomograde.line.outlets import Outlets
from pomograde.runtime.publish import write_lot
from pomograde.store import Store

WRITTEN = Path(__file__).with_name("version-1")
RESULTS = json_lines(WRITTEN / "line/results.jsonl")


@pytest.fixture
def out(tmp_path):
    return Path(shutil.copytree(WRITTEN / "line", tmp_path / "line"))


@pytest.fixture
def fruit(out):
    with Store(out, read_only=True) as store:
        return list(store.lot(1).fruit())


def read(path, **options):
    return json.loads(path.read_text(encoding="utf-8"), **options)


def like(new, old):
    """`new`, without the keys that were added since `old`. Its intervals had seven decimals."""
    if isinstance(old, dict):
        return {key: like(new[key], value) for key, value in old.items()}
    if isinstance(old, list) and len(new) == len(old):
        return list(map(like, new, old))
    return pytest.approx(new, abs=1e-6) if isinstance(old, float) else new


def test_lot_json_keeps_its_keys_counts_and_outcomes(out, tmp_path):
    def without_forecast(table):
        """`more` now counts up to a planned sample, and this lot has none until it is regraded."""
        return table | {"more": None} if "more" in table else table

    with Store(out, read_only=True) as store:
        write_lot(store.lot(1), tmp_path)
    old, new = read(out / "lot.json", object_hook=without_forecast), read(tmp_path / "lot.json")
    for key in ("headline", "notes"):
        assert type(new.pop(key)) is type(old.pop(key))
    assert like(new, old) == old
    assert read(regrade(out).out / "lot.json")["verdict"]["more"] == 100 - 4


def test_a_lines_lot_can_be_regraded_and_shown(out):
    rows = table(regrade(out).out / "fruit.csv")
    assert [row["class"] for row in rows] == [one["class"] for one in RESULTS]
    with station(out, Grader(Settings(model="fast"))) as url, client_of(url) as client:
        shown = client.get("/api/lots/1/fruit").json()
    assert [one["verdict"]["reasons"] for one in shown] == [one["reasons"] for one in RESULTS]


def test_a_line_result_keeps_every_key(out, tmp_path):
    with Store(out, read_only=True) as store:
        assert [event.data["message"] for event in store.lot(1).events(RESULT)] == RESULTS
    (today := tmp_path / "today").mkdir()
    with open_log(today) as log:
        add_results(log, 1)
    [result] = json_lines(today / "results.jsonl")
    assert result["format"] == 1
    assert [key for key in result if key in RESULTS[0]] == list(RESULTS[0])


def test_a_plc_reads_the_same_registers(out):
    port, outbox = free_port(), Outbox(out, 1, 0, 0, lambda: len(RESULTS))
    server = ModbusServer((HOST, port), outbox, tuple(EU.titles), Alarms(print))
    with closing(server), ModbusTcpClient(HOST, port=port, timeout=20) as client:
        server.tick(STATUS)
        new = client.read_holding_registers(10, count=108).registers
    clocks = {14, 15, 16, 17} | {22 + 12 * slot + at for slot in range(4) for at in (6, 7, 8)}
    pairs = enumerate(zip(new, read(out / "registers.json"), strict=True), 10)
    assert {address for address, (now, then) in pairs if now != then} <= clocks


def test_an_outlet_file_sorts_as_it_did(out, fruit):
    outlets = Outlets.load(out / "outlets.toml", EU, scaled=True)
    assert [outlets.outlet(one) for one in fruit] == [one["outlet"] for one in RESULTS]


def test_a_specification_judges_as_it_did(fruit):
    grocer = Standard.load(WRITTEN / "grocer.toml")
    verdicts = [judge(one.apple, grocer) for one in fruit]
    assert [verdict.grade for verdict in verdicts] == ["extra", "reject", "II", "II"]
    assert verdicts[3].reasons == ("Class II: scab 0.52 cm², over 0.1 cm² (customer's limit)",)


def test_a_shape_model_gives_the_probabilities_that_it_gave(fruit):
    model = ShapeModel.load(WRITTEN / "shape-model.json")
    for one in fruit:
        stored = one.apple.shape_class, pytest.approx(one.apple.shape_confidence, abs=1e-9)
        assert model.classify(one.apple.views) == stored


def test_a_mat_that_it_printed_gives_millimetres():
    rig, sheet = Rig(), printed((WRITTEN / "mat.pdf").read_bytes())
    ball = rig.ball(75, 55, -20)
    scene = calibrate_photo(rig.photo(sheet, [ball]), [ball])
    assert scene.scale_source == "mat"
    assert diameter_mm(scene, ball) == pytest.approx(75, rel=0.009)


def test_its_profile_gives_millimetres_and_colours():
    path, rig = WRITTEN / "profile.toml", Rig()
    profile, ball = Profile.load(path), rig.ball(75, 55, -20)
    scene = calibrate_photo(rig.photo(None, [ball], exif=False), [ball], profile=profile)
    assert scene.scale_source == "profile"
    assert diameter_mm(scene, ball) == pytest.approx(75, rel=0.009)
    colour = tomllib.loads(path.read_text(encoding="utf-8"))["colour"]
    assert json.loads(json.dumps(asdict(profile.correction))) == colour
