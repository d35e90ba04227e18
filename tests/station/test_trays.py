"""Photos and trays, through the API of a real server."""

import io
import re
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import fields
from functools import partial

import numpy as np
import pytest
from PIL import Image
from stations import (
    DOUBTFUL_SCAB,
    HIDDEN_ROT,
    PLACE_TAG,
    SCAB,
    Inspector,
    client_of,
    station,
    tray_photo,
)

from pomograde.core.view import Flag
from pomograde.grader import Grader, Settings
from pomograde.imaging.decode import read_photo
from pomograde.station import editor
from pomograde.station.packing import pack_views, unpack_views
from pomograde.store import Blob, Store, StoredLot, StoreError

ONE_SIDE = ["extra", "II", "review", "extra", "extra", "extra"]


def causes(response):
    return [one["cause"] for one in response.json()["advice"]]


def test_a_tray_is_numbered_and_classed_with_reasons(lot):
    response = lot.send(tray_photo())
    assert response.status_code == 201
    fruit = response.json()["tray"]["fruit"]
    assert [one["number"] for one in fruit] == [1, 2, 3, 4, 5, 6]
    assert [one["verdict"]["grade"] for one in fruit] == ONE_SIDE == lot.grades()
    assert fruit[1]["verdict"]["reasons"][0].startswith("Class II: scab 0.")
    assert causes(response) == []
    assert response.json()["lot"]["result"]["count"] == 6


def test_turned_fruit_counts_once_and_shows_its_other_side(lot):
    lot.send(tray_photo(1))
    lot.send(tray_photo(1, turned=True), tray=1)
    assert lot.get().json()["trays"] == [
        {
            "number": 1,
            "photos": 2,
            "fruit": 6,
            "one_sided": 0,
            "to_settle": ["tray 1#3"],
            "retake": False,
        }
    ]
    apple = lot.apple(HIDDEN_ROT)
    assert apple["verdict"]["grade"] == "reject"
    assert len(apple["apple"]["views"]) == 2
    assert [defect["kind"] for defect in apple["defects"]] == ["rot"]
    assert apple["views"][1]["marks"][0]["area_mm2"] == pytest.approx(400, rel=0.2)


def test_an_apple_keeps_its_number_when_a_fuller_photo_comes_and_the_first_goes(lot):
    lot.send(tray_photo(missing=1))
    tray = lot.send(tray_photo(turned=True), tray=1).json()["tray"]
    assert [[place["place"] for place in one["places"]] for one in tray["fruit"]] == [
        [0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [0],
    ]  # fmt: skip
    assert tray["photos"][0]["advice"][0]["problem"] == "Apple 6: not in this photo."
    lot.client.delete(f"{lot.path}/photos/tray-1-1.jpg").raise_for_status()
    assert lot.apple(HIDDEN_ROT - 1)["verdict"]["grade"] == "reject"


@pytest.mark.parametrize("retaken", [False, True])
def test_nothing_of_a_removed_photo_is_left(lot, folder, retaken):
    def blobs():
        with closing(sqlite3.connect(folder / "results.sqlite")) as database:
            query = "SELECT kind, name, data FROM blobs WHERE lot = ?"
            return database.execute(query, [lot.id]).fetchall()

    lot.send(tray_photo(1))
    gone = lot.send(tray_photo()).json()["photo"]
    with Store(folder) as store:
        store.lot(lot.id).add_blob(Blob("a kind of another version", gone, b"crops"))
    before = blobs()
    if retaken:
        lot.send(tray_photo(2), replaces=gone).raise_for_status()
    else:
        lot.client.delete(f"{lot.path}/photos/{gone}").raise_for_status()
    of_other_tray = {blob for blob in before if re.match(r"1$|tray[ -]1\b", blob[1])}
    assert len(before) - len(of_other_tray) > 6
    assert set(before) & set(blobs()) == of_other_tray


def test_a_copy_of_a_photo_counts_once(lot):
    lot.send(tray_photo())
    lot.send(tray_photo(1))
    copy = lot.send(tray_photo(zoom=2)).json()
    assert (copy["photo"], lot.grades()) == ("tray-1-2.jpg", ONE_SIDE * 2)


def test_apples_that_only_resemble_the_last_tray_are_not_merged_into_it(lot):
    lot.send(tray_photo())
    other = lot.send(tray_photo(turned=0.15)).json()
    assert (other["photo"], len(lot.grades())) == ("tray-2-1.jpg", 12)


@pytest.mark.parametrize("roll_deg", [7, 20, 90])
def test_a_second_shot_counts_once_however_the_phone_is_turned(lot, roll_deg):
    lot.send(tray_photo())
    again = lot.send(tray_photo(roll_deg=roll_deg, missing=1))
    assert (again.json()["photo"], lot.grades()) == ("tray-1-2.jpg", ONE_SIDE)
    assert causes(again) == ["other-tray", "one-side"]


def test_a_shot_of_an_earlier_tray_that_is_sent_as_turned_goes_to_its_own_tray(lot):
    lot.send(tray_photo())
    lot.send(tray_photo(1))
    assert lot.send(tray_photo(roll_deg=7), tray=2).json()["photo"] == "tray-1-2.jpg"


def test_other_apples_in_the_same_places_are_not_taken_for_the_tray_turned(lot):
    lot.send(tray_photo())
    refusal = lot.send(tray_photo(turned=True, red=True), tray=1).json()
    assert (refusal["cause"], refusal["tray"], lot.grades()) == ("other-tray", 1, ONE_SIDE)
    assert lot.send(tray_photo(turned=True, red=True), as_sent=True).json()["tray"]["number"] == 2


def test_an_apple_that_rolled_to_another_place_counts_once(lot):
    lot.send(tray_photo(missing=6))
    turned = tray_photo(turned=True, missing=6, rolled=HIDDEN_ROT)
    receipt = lot.send(turned, tray=1, as_sent=True)
    assert lot.grades() == ["extra", "II", "review", "extra", "reject"]
    assert [one["problem"] for one in receipt.json()["advice"]] == [
        "Apple 5: in another place than before."
    ]
    assert "on the inspector's word" in lot.get("/log").json()[0]["text"]
    lot.send(tray_photo(turned=0.9, missing=6, rolled=HIDDEN_ROT), tray=1)
    assert (len(lot.grades()), len(lot.apple(HIDDEN_ROT)["views"])) == (5, 3)


def test_a_pass_is_firm_once_the_apples_are_turned_over_and_measured(client):
    def verdict(*photos):
        lot = Inspector(client, claimed="II", size=5)
        for number, photo in enumerate(photos):
            lot.send(photo, **{"tray": 1} if number else {}).raise_for_status()
        lot.set_class(SCAB, "II")
        verdict = lot.set_class(DOUBTFUL_SCAB, "II").json()["lot"]["result"]["verdict"]
        return verdict["outcome"], verdict["provisional"]

    sound = partial(tray_photo, 1, missing=HIDDEN_ROT)
    assert verdict(sound(), sound(turned=True)) == ("pass", False)
    assert verdict(sound(), sound(zoom=2)) == ("pass", True)
    assert verdict(sound(mat=False), sound(mat=False, turned=True)) == ("pass", True)


def test_the_outlines_are_handed_out_before_the_photo_is_segmented(lot, grader, monkeypatch):
    photo, shown, segment = tray_photo(), threading.Event(), grader.segment

    def held(photo, outlines, pool=None):
        assert not outlines or shown.wait(30)
        return segment(photo, outlines)

    monkeypatch.setattr(grader, "segment", held)
    with ThreadPoolExecutor() as pool:
        receipt = pool.submit(lot.send, photo, ticket="one")
        preview = lot.client.get("/api/previews/one").json()
        shown.set()
    places = [one["places"][0] for one in receipt.result().json()["tray"]["fruit"]]
    assert [one["outline"] for one in preview["places"]] == [one["outline"] for one in places]
    assert lot.client.get("/api/previews/one").json() is None


def test_segmenting_in_threads_gives_the_same_views():
    grader, photo = Grader(Settings(model="fast")), read_photo(tray_photo())
    outlines = grader.detect(photo)
    with ThreadPoolExecutor(2) as pool:
        views, _ = grader.survey(photo, outlines, pool)
    assert len(views) == 6
    np.testing.assert_equal(plain(tuple(views)), plain(tuple(grader.segment(photo, outlines))))


def test_a_photo_sent_to_the_wrong_tray_is_moved_both_ways(lot):
    def move(name, tray):
        return lot.client.patch(f"{lot.path}/photos/{name}", json={"tray": tray})

    lot.send(tray_photo())
    lot.set_class(1, "I")
    jpeg = lot.get(f"/photos/{lot.send(tray_photo(turned=True)).json()['photo']}").content
    assert move("tray-2-1.jpg", 9).status_code == 404
    assert len(lot.grades()) == 12
    assert move("tray-2-1.jpg", 1).json()["photo"] == "tray-1-2.jpg"
    assert lot.grades() == ["I", "II", "review", "extra", "reject", "extra"]
    assert lot.get("/photos/tray-1-2.jpg").content == jpeg
    assert move("tray-1-2.jpg", None).json()["tray"]["number"] == 3
    assert lot.grades() == ["I", *ONE_SIDE[1:], *["extra"] * 4, "reject", "extra"]
    assert lot.get("/log").json()[-1]["text"].startswith("tray-1-2.jpg moved to tray 3")


def test_a_photo_that_does_not_fit_its_tray_makes_up_no_apples(lot):
    lot.send(tray_photo(missing=1))
    before = lot.get().json()
    refusal = lot.send(tray_photo(turned=True, missing=5), tray=1)
    assert (refusal.status_code, refusal.json()["cause"]) == (422, "other-tray")
    assert lot.get().json() == before


@pytest.mark.parametrize("flag", [Flag.SHAKEN, Flag.BLURRED, Flag.GLARE, Flag.CLIPPED])
def test_a_poor_photo_is_answered_with_advice_and_a_retake_replaces_it(lot, flag):
    poor = lot.send(tray_photo(flag=flag)).json()
    [advice] = poor["advice"]
    assert (advice["problem"], advice["retake"]) == (f"Apple 1: {flag.value}.", True)
    assert lot.grades()[0] == "review"
    for status in (201, 200):
        again = lot.send(tray_photo(), replaces=poor["photo"])
        assert (again.status_code, causes(again), lot.grades()) == (status, [], ONE_SIDE)
    assert lot.get(f"/photos/{poor['photo']}").status_code == 404
    assert [entry["text"][:20] for entry in lot.get("/log").json()] == ["tray-1-1.jpg retaken"]


def test_a_missing_mat_is_named(lot):
    assert causes(lot.send(tray_photo(mat=False))) == ["no-mat"]
    assert "size" in lot.apple(1)["verdict"]["not_assessed"]


def test_a_thing_that_is_left_out_as_no_apple_is_told(lot, grader, monkeypatch):
    photo = tray_photo()
    views = grader.views(read_photo(photo))
    monkeypatch.setattr(grader, "detect", lambda _: [view.outline for view in views])
    monkeypatch.setattr(grader, "segment", lambda *_, **__: [None, *views[1:]])
    assert (causes(lot.send(photo)), len(lot.grades())) == (["left-out"], 5)


def test_a_shaken_photo_is_not_blamed_on_the_markers_that_it_hides(lot):
    assert causes(lot.send(tray_photo(mat=False, flag=Flag.SHAKEN))) == ["shaken"]


def test_an_unusable_upload_is_explained_and_changes_nothing(lot):
    photo, blank = tray_photo(), io.BytesIO()
    Image.new("RGB", (64, 48), "blue").save(blank, "PNG")
    lot.send(photo)
    before = lot.get().json()
    for content, params, status, cause in [
        (b"", {}, 422, "empty"),
        (b"<svg/>", {}, 422, "not an image"),
        (photo[:9000], {}, 422, "truncated"),
        (blank.getvalue(), {"replaces": "tray-1-1.jpg"}, 422, "no apple found"),
        (tray_photo(1), {"tray": 7}, 404, "no tray 7"),
        (tray_photo(1), {"replaces": "x.jpg"}, 404, "no photo"),
        (tray_photo(1), {"replaces": "tray-1-1.jpg", "tray": 2}, 422, "not a photo of tray 2"),
    ]:
        response = lot.send(content, **params)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    form = lot.client.post(f"{lot.path}/photos", files={"file": photo})
    assert "--data-binary" in form.json()["detail"]
    assert lot.get().json() == before
    assert lot.get("/photos/tray-1-1.jpg").status_code == 200


def test_a_full_disk_is_not_acknowledged_and_leaves_no_half_tray(lot, monkeypatch):
    def full(*_):
        raise StoreError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(StoredLot, "put", full)
        assert lot.send(tray_photo()).status_code == 503
    assert lot.get("/photos/tray-1-1.jpg").status_code == 404
    assert lot.send(tray_photo()).status_code == 201


def test_a_tray_has_a_limit_of_photos(lot, monkeypatch):
    monkeypatch.setattr(editor, "MAX_PHOTOS", 1)
    lot.send(tray_photo())
    assert "at most 1" in lot.send(tray_photo(1), tray=1).json()["detail"]


def test_ten_clients_and_their_retries_lose_nothing_and_count_nothing_twice(lot):
    photos = [tray_photo(serial) for serial in range(5)]
    with ThreadPoolExecutor(10) as pool:
        answers = list(pool.map(lot.send, photos * 2))
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201] * 5
    names = [answer.json()["photo"] for answer in answers]
    assert names[:5] == names[5:]
    assert len(set(names)) == 5
    assert lot.grades() == ONE_SIDE * 5


def test_no_location_is_kept_or_served_and_a_name_chooses_no_path(tmp_path, grader):
    photo = tray_photo()
    assert photo.count(PLACE_TAG.encode()) == 2
    with station(tmp_path / "a" / "data", grader) as url, client_of(url) as client:
        lot = Inspector(client)
        [record] = lot.send(photo, name="../../out.jpg").json()["tray"]["photos"]
        served = lot.get(f"/photos/{record['name']}").content
    assert (record["name"], record["file_name"]) == ("tray-1-1.jpg", "../../out.jpg")
    image = Image.open(io.BytesIO(served))
    assert (image.size, dict(image.getexif()), "comment" in image.info) == ((1000, 750), {}, False)
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        assert path.name.startswith("results.sqlite")
        assert PLACE_TAG.encode() not in path.read_bytes()


def test_views_are_stored_without_loss(grader):
    views = grader.views(read_photo(tray_photo(flag=Flag.DARK)))
    for view, back in zip(views, unpack_views(pack_views(views), "rendered"), strict=True):
        for name in (field.name for field in fields(view)):
            np.testing.assert_equal(plain(getattr(back, name)), plain(getattr(view, name)), name)


def plain(value):
    if isinstance(value, tuple):
        return [plain(part) for part in value]
    if hasattr(value, "__dataclass_fields__"):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    return value
