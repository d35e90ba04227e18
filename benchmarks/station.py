"""Time the station against its three targets: ``python -m benchmarks.station``.

It runs ``pomograde serve`` and Chromium (from PATH) on this computer, so no Wi-Fi is in the times.
"""

import argparse
import io
import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.speed_inputs import Inputs
from pomograde import simulate
from pomograde.simulate.demo_lot import mat_sheet
from pomograde.store import Item, Store

TRAY_WH = (4000, 3000)
CLIENTS = 10
FRUIT_PER_LOT = 100
# From the choice of the file to the second frame after the new picture has been decoded.
_WATCH = """() => {
    const picture = () => document.querySelector(".photo img");
    const before = picture()?.src;
    const frame = () => new Promise(requestAnimationFrame);
    window.took = new Promise(done => addEventListener("change", async () => {
        const start = performance.now();
        while (picture()?.src === before && performance.now() - start < 60000) await frame();
        await picture().decode();
        await frame();
        await frame();
        done(performance.now() - start);
    }, { capture: true, once: true }));
}"""


def other_trays(path: Path, count: int) -> list[bytes]:
    """JPEGs of the tray of 18 with its apples in other cells, so that each is a new tray."""
    rgb, rng, jpegs = np.array(Image.open(path)), np.random.default_rng(0), []
    side = TRAY_WH[0] // 6
    tops = (TRAY_WH[1] - 3 * side) // 2 + side * np.arange(3)
    cells = [rgb[y : y + side, x : x + side] for y in tops for x in side * np.arange(6)]
    apples = np.array(cells)
    for _ in range(count):
        for cell, apple in zip(cells, rng.permutation(apples), strict=True):
            cell[:] = apple
        Image.fromarray(rgb).save(file := io.BytesIO(), "JPEG", quality=95)
        jpegs.append(file.getvalue())
    return jpegs


def on_the_mat(path: Path) -> Path:
    """Six rendered apples on the mat, as a 12 MP JPEG."""
    places_mm = [(x, y) for y in (-36, 36) for x in (-73, 0, 73)]
    placed = [
        simulate.Placed(simulate.make_fruit(9200 + seed, diameter_mm=68), at_mm=at_mm)
        for seed, at_mm in enumerate(places_mm)
    ]
    camera = simulate.Camera(TRAY_WH, focal_px=5000, distance_mm=430, tilt_deg=15)
    scene = simulate.render(placed, camera, sheet=mat_sheet())
    Image.fromarray(scene.rgb).save(path, quality=95)
    return path


def start_lot(client: httpx.Client) -> str:
    """The path of a new lot."""
    lot = client.post("/api/lots", json={"claimed": "I"}).raise_for_status().json()
    return f"/api/lots/{lot['id']}"


def busy_ms(server: psutil.Process) -> float:
    """The processor time that the station has used, which a busy computer distorts far less."""
    return 1000 * sum(server.cpu_times()[:2])


def show(label: str, times_ms: list[float], target_ms: int) -> None:
    """Print some times. A target is met only if the slowest meets it."""
    median, slowest = statistics.median(times_ms), max(times_ms)
    print(
        f"{label}: median {median:.0f} ms, slowest {slowest:.0f} ms of {len(times_ms)}; "
        f"target <= {target_ms} ms: {'met' if slowest <= target_ms else 'MISSED'}",
        flush=True,
    )


def upload_to_picture(
    client: httpx.Client, server: psutil.Process, trays: dict[str, Path], repeats: int
) -> None:
    """Time photos through the page at a phone's size, as new trays and as their second photos."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for label, path in trays.items():
            page = browser.new_page(viewport={"width": 390, "height": 760}, is_mobile=True)
            times_ms: dict[str, list[float]] = {"new-tray": [], "turned": []}
            before_ms = busy_ms(server)
            for button in [*times_ms] * repeats:
                file = path.with_stem(button)
                file.write_bytes(path.read_bytes() + button.encode())  # Else it is a retry.
                if button == "new-tray":
                    page.goto(f"{client.base_url}/#{start_lot(client).removeprefix('/api')}")
                    page.get_by_text("Photograph the first tray").wait_for()
                with page.expect_file_chooser() as chooser:
                    page.click(f"#{button}")
                page.evaluate(_WATCH)
                chooser.value.set_files(file)
                times_ms[button].append(page.evaluate("window.took"))
                if page.locator("#retake").count():
                    page.get_by_text("Keep it").click()
            print(
                f"{label}, {path.stat().st_size / 1e6:.1f} MB, {page.locator('.pin').count()} found"
            )
            show("  upload to picture, new tray", times_ms["new-tray"], 1000)
            show("  upload to picture, same tray again", times_ms["turned"], 1000)
            each_ms = (busy_ms(server) - before_ms) / 2 / repeats
            print(f"  the station's processor: {each_ms:.0f} ms each")
            page.close()


def ten_clients(client: httpx.Client, jpegs: list[bytes]) -> None:
    """All add trays to one lot, send each photo twice, correct an apple, and read the pages."""
    lot = start_lot(client)
    statuses = []

    def work(number: int) -> dict[str, int]:
        """The apples that were acknowledged, by photo."""
        acknowledged = {}
        with httpx.Client(base_url=client.base_url, timeout=300, trust_env=False) as own:
            own.event_hooks["response"] = [lambda response: statuses.append(response.status_code)]
            for photo in jpegs[number::CLIENTS]:
                receipt, _ = (own.post(f"{lot}/photos", content=photo) for _ in range(2))
                if receipt.is_success:
                    fruit = receipt.json()["tray"]["fruit"]
                    acknowledged[receipt.json()["photo"]] = len(fruit)
                    own.put(f"{lot}/class", json={"fruit": fruit[0]["fruit"], "grade": "II"})
                own.get("/api/lots")
                own.get(lot)
        return acknowledged

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        photos = {name: n for own in pool.map(work, range(CLIENTS)) for name, n in own.items()}
    seconds, sent = time.perf_counter() - start, len(jpegs)
    errors = sum(status >= 300 for status in statuses)
    kept = sum(client.get(f"{lot}/photos/{name}").is_success for name in photos)
    apples, logged = client.get(lot).json()["result"]["count"], len(client.get(f"{lot}/log").json())
    met = not errors and kept == logged == sent and apples == sum(photos.values())
    print(
        f"{CLIENTS} clients at once: {errors} errors in {len(statuses)} requests, {seconds:.1f} s"
        f"\n  stored: {kept} of {sent} photos, {apples} of {sum(photos.values())} apples, "
        f"{logged} of {sent} corrections"
        f"\n  target no error and nothing lost: {'met' if met else 'MISSED'}",
        flush=True,
    )


def list_of_lots(client: httpx.Client, server: psutil.Process, data: Path, fruit: int) -> None:
    """Fill the store with copies of the first lot's apples, then time the list and a search."""
    with Store(data) as store, store.transaction():
        first = store.lot(1)
        assert first
        info, standard, apples = (
            first.info(),
            first.standard(),
            itertools.cycle(list(first.fruit())),
        )
        for number in range(fruit // FRUIT_PER_LOT):
            details = info.details | {"grower": f"Grower {number % 50}"}
            copies = (
                replace(one, apple=replace(one.apple, fruit=str(name)))
                for name, one in zip(range(FRUIT_PER_LOT), apples, strict=False)
            )
            lot = store.open_lot(replace(info, details=details), standard)
            lot.put(Item("tray 1", tuple(copies)))
        rows = store.lots()
    stored = sum(sum(row.classes.values()) for row in rows)
    before_ms = busy_ms(server)
    answers = [client.get("/api/lots", params={"q": q}) for q in ("", "grower 7") * 10]
    times_ms = [answer.raise_for_status().elapsed.total_seconds() * 1000 for answer in answers]
    show(f"list of {len(rows):,} lots with {stored:,} fruit", times_ms, 100)
    print(f"  the station's processor: {(busy_ms(server) - before_ms) / len(answers):.0f} ms each")


def main() -> None:
    """Run the three cases on one station."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.station", description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="trays a case (default: 5)")
    parser.add_argument("--fruit", type=int, default=100_000, help="to store (default: 100000)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        inputs, data = Inputs(Path(scratch)), Path(scratch) / "data"
        full = inputs.tray("tray.jpg", TRAY_WH)
        trays = {
            f"12 MP tray of 18, made from {inputs.origin}": full,
            "12 MP mat with 6 rendered apples": on_the_mat(Path(scratch) / "mat.jpg"),
        }
        command = [sys.executable, "-m", "pomograde", "serve", "--port", "0", "--data", str(data)]
        with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1].rstrip("/")
                with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                    upload_to_picture(client, server, trays, options.repeats)
                    ten_clients(client, other_trays(full, CLIENTS * options.repeats))
                    list_of_lots(client, server, data, options.fruit)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
