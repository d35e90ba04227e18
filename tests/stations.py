"""Stations on loopback, and photos of rendered trays whose every mark is known."""

import hashlib
import io
import re
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import cv2
import httpx
import numpy as np
import uvicorn
from PIL import ExifTags, Image

from pomograde.core.labels import DEFECTS, Label
from pomograde.grader import Grader
from pomograde.imaging.decode import read_photo
from pomograde.imaging.mat import draw_markers
from pomograde.simulate import Blemish, Camera, Placed, Sheet, facing, make_fruit, render
from pomograde.station.app import create_app
from pomograde.station.guard import Access
from pomograde.station.service import Service

PLACE_TAG = "Lower Orchard Farm"
SCAB, DOUBTFUL_SCAB, HIDDEN_ROT = 2, 3, 5
"""The apples of `tray_photo` that are not sound. The rot shows only when the fruit is turned."""
_BLEMISHES = {
    SCAB: Blemish(Label.SCAB, 60, polar_deg=80, azimuth_deg=10),
    DOUBTFUL_SCAB: Blemish(Label.SCAB, 160, polar_deg=95, azimuth_deg=350),
    HIDDEN_ROT: Blemish(Label.ROT, 400, polar_deg=90, azimuth_deg=180),
}
_PLACES_MM = [(x, y) for y in (-36, 36) for x in (-73, 0, 73)]
_TRUTH = {}


class TruthfulGrader(Grader):
    """Finds what was rendered, so that no test depends on the networks' weights."""

    def __init__(self):
        super().__init__()
        self.shape_model = SimpleNamespace(classify=lambda views: None, sha256="none")

    def detect(self, photo):
        return [view.outline for view in self.segment(photo, ())]

    def segment(self, photo, outlines, pool=None):
        return _TRUTH.get(hashlib.sha256(photo.rgb.tobytes()).digest(), [])


@cache
def _scene(turned, mat, missing, rotten=None, small=None, rolled=None, red=False, roll_deg=0):
    """`rotten` has rot in front, `small` is 45 mm, and `rolled` lies in the place of `missing`."""
    placed = [
        Placed(
            _fruit(number, number == rotten, number == small, red),
            facing(90, 180 * turned),
            _PLACES_MM[(missing if number == rolled else number) - 1],
        )
        for number in range(1, 7)
        if number != missing
    ]
    paper = np.where(
        draw_markers((297, 210), 3)[..., None], np.uint8([236, 234, 230]), np.uint8(35)
    )
    sheet = Sheet(paper, 1 / 3, (-148.5, -105)) if mat else None
    camera = Camera((1000, 750), focal_px=1700, distance_mm=560, tilt_deg=12, roll_deg=roll_deg)
    return render(placed, camera, background=(150, 140, 128), sheet=sheet)


@cache
def _fruit(number, rotten, small, red):
    blemishes = [_BLEMISHES[number]] if number in _BLEMISHES else []
    blemishes += [Blemish(Label.ROT, 400, polar_deg=90, azimuth_deg=0)] * rotten
    colour = "red" if red else "yellow" if number % 2 else "green"
    diameter_mm = 45 if small else 68
    return make_fruit(number + 6 * red, colour=colour, diameter_mm=diameter_mm, blemishes=blemishes)


def tray_photo(
    serial=0, *, turned=False, mat=True, missing=None, flag=None, doubt=True, zoom=1, **more
):
    """A phone's JPEG of six apples. Each `serial` has other skins; `flag` spoils apple 1.

    `turned` is in half turns. `_scene` describes the further options.
    """
    scene = _scene(turned, mat, missing, **more)
    rgb = scene.rgb.copy()
    rgb[:8, :64] = np.frombuffer(
        hashlib.sha256(repr((serial, flag, doubt)).encode()).digest()[:3], "u1"
    )
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 59
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(
        {ExifTags.GPS.GPSLatitude: (52.0, 3.0, 7.0), ExifTags.GPS.GPSAreaInformation: PLACE_TAG}
    )
    file = io.BytesIO()
    image = Image.fromarray(cv2.resize(rgb, None, fx=zoom, fy=zoom))
    image.save(file, "JPEG", quality=92, exif=exif, comment=PLACE_TAG)
    views = [_as_found(view, mat, doubt, zoom) for view in scene.views(scale=mat)]
    if serial:
        views = [
            replace(view, rgb=_mottled(view.rgb, (serial, round(100 * turned), place)))
            for place, view in enumerate(views)
        ]
    if flag:
        views[0] = replace(views[0], flags=frozenset({flag}))
    _TRUTH[hashlib.sha256(read_photo(file.getvalue()).rgb.tobytes()).digest()] = views
    return file.getvalue()


def _mottled(rgb, seed):
    """Broad patches and fine flecks, which hide that it is the same apple."""
    rng, size = np.random.default_rng(seed), rgb.shape[:2]
    gain = sum(cv2.resize(rng.normal(0.5, 0.06, (n, n, 3)), size) for n in (24, 64))
    return np.clip(rgb * gain, 0, 255).astype(np.uint8)


def _as_found(view, mat, doubt, zoom):
    marks = []
    for mark in view.marks:
        unsure = doubt and mark.kind is Label.SCAB and len(mark.pixels_yx[0]) > 600
        probabilities = tuple(float(kind is mark.kind) for kind in DEFECTS)
        marks.append(
            replace(mark, confidence=0.55 if unsure else 0.98, kind_probabilities=probabilities)
        )
    window = view.window
    return replace(
        view,
        photo_wh=tuple(zoom * side for side in view.photo_wh),
        outline=replace(view.outline, points_xy=view.outline.points_xy * zoom),
        window=type(window)(window.centre_x * zoom, window.centre_y * zoom, window.side_px * zoom),
        to_mm=view.to_mm @ np.diag([1 / zoom, 1 / zoom, 1]) if mat else None,
        marks=tuple(marks),
        scale_source="mat" if mat else None,
    )


@contextmanager
def in_thread(app):
    """Serve an ASGI application, which is made from its port; yields its URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        server = uvicorn.Server(
            uvicorn.Config(app(port), log_config=None, lifespan="off", ws="none")
        )
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.should_exit = True
            thread.join()


def station(folder, grader, token=None):
    """A station in this process. With a token it follows the rules of one open to the network."""
    return in_thread(lambda port: create_app(Service(folder, grader), Access(token, port=port)))


@contextmanager
def command(folder, *options):
    """``pomograde serve`` in a process of its own; yields the process and the link it prints."""
    arguments = [sys.executable, "-m", "pomograde", "serve", "--port", "0", "--data", folder]
    with subprocess.Popen([*arguments, *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


class Inspector:
    """The API of one new lot."""

    def __init__(self, client, **terms):
        self.client = client
        self.id = client.post("/api/lots", json=terms).raise_for_status().json()["id"]
        self.path = f"/api/lots/{self.id}"

    def get(self, path="", **params):
        return self.client.get(self.path + path, params=params)

    def send(self, photo, **params):
        return self.client.post(f"{self.path}/photos", content=photo, params=params)

    def change(self, **terms):
        return self.client.patch(self.path, json=terms)

    def apple(self, number, tray=1):
        return self.get("/apple", fruit=f"tray {tray}#{number}").raise_for_status().json()

    def set_class(self, number, grade, **more):
        return self.put("class", number, grade=grade, **more)

    def put(self, what, number, **values):
        body = {"fruit": f"tray 1#{number}", **values}
        return self.client.put(f"{self.path}/{what}", json=body)

    def against(self, what):
        """How many apples count against a tolerance of the lot's class."""
        checks = self.get().json()["result"]["verdict"]["checks"]
        return {check["what"]: check["count"] for check in checks}[what]

    def set_mark(self, number, kind, **more):
        [mark] = {mark["defect"] for view in self.apple(number)["views"] for mark in view["marks"]}
        return self.put("mark", number, mark=mark, kind=kind, **more)

    def grades(self):
        return [one["verdict"]["grade"] for one in self.get("/fruit", limit=1000).json()]


def client_of(url, **options):
    return httpx.Client(base_url=url, timeout=120, trust_env=False, **options)
