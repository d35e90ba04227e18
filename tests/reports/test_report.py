import re
import shutil
import subprocess

import numpy as np
import pytest
from apples import EU, USDA, graded, mark, view

from pomograde.core.errors import PomogradeError
from pomograde.core.photo import Photo
from pomograde.core.verdict import Graded
from pomograde.grading.judge import judge
from pomograde.grading.lot import LotTerms
from pomograde.measure.apple import measure_apple
from pomograde.reports.cards import telling_images
from pomograde.reports.context import Context
from pomograde.reports.pictures import tray_picture
from pomograde.reports.report import write_report

NAME = '"><b id=x>{{7*7}}</b> & Söhne'


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.fixture(scope="module")
def tray(disc, tmp_path_factory):
    views = [disc(150 + 300 * n, 200, 120, spot=n == 2, image=NAME) for n in range(3)]
    apples = [measure_apple(f"{NAME}#{n + 4}", [view]) for n, view in enumerate(views)]
    fruit = [Graded(a, judge(a, EU), (view,)) for a, view in zip(apples, views, strict=True)]
    picture = tray_picture(Photo.from_array(np.zeros((600, 900, 3), np.uint8)), views)
    context = Context(
        EU,
        terms=LotTerms(NAME, "I", size=3),
        provenance={"model_sha256": "abc123"},
        tray_picture=lambda image: picture,
        details={"Grower": NAME},
    )
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(fruit, path, context)
    return path


def test_the_report_needs_nothing_else_and_names_stay_text(page, tray):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(tray.as_uri())
    assert [url for url in requested if not url.startswith("data:")] == [tray.as_uri()]
    assert page.inner_text("h1") == page.inner_text("dd") == page.inner_text("figcaption") == NAME
    assert page.locator("#x, script").count() == 0
    assert "abc123" in page.inner_text("footer")


def test_the_verdict_comes_first_and_then_the_worst_fruit(page, tray):
    page.goto(tray.as_uri())
    assert page.inner_text("h2").startswith("The lot fails as Class I")
    worst = page.locator("article").first
    worst.scroll_into_view_if_needed()
    assert worst.locator("h3").text_content() == f"Reject {NAME}#6"
    assert "rot, none allowed" in worst.text_content()
    widths = "images => Promise.all(images.map(i => i.decode().then(() => i.naturalWidth)))"
    assert worst.locator("img").evaluate_all(widths) == [128, 192]
    assert worst.locator("polygon").count() == 2
    page.get_by_text("Extra Class 2").click()
    assert page.locator("article:visible").count() == 2


def test_a_fruit_is_shown_with_the_defect_that_set_its_class_and_not_its_largest():
    views = view(image="stem", defect_fraction=0.1), view(image="cheek", defect_fraction=0.03)
    russet, bruise = mark("russet", 4, image="stem"), mark("bruise", 2, image="cheek")
    assert telling_images(graded(russet, bruise, views=views))[0] == "cheek"
    assert telling_images(graded(russet, views=views, diameter_mm=40))[0] == "stem"


def test_the_numbers_lie_on_their_fruit_and_lead_to_it(page, tray):
    page.goto(tray.as_uri())
    assert page.locator(".tray b").all_inner_texts() == ["4", "5", "6"]
    pin = page.locator(".tray a").last
    photo, box = page.locator(".tray img").bounding_box(), pin.bounding_box()
    x = (box["x"] + box["width"] / 2 - photo["x"]) / photo["width"]
    y = (box["y"] + box["height"] / 2 - photo["y"]) / photo["height"]
    # The picture is rows 0 to 416 of the photo: the fruit, and a margin of 0.4 diameters.
    assert (900 * x, 416 * y) == pytest.approx((750, 284), abs=3)
    pin.click()
    assert page.locator("article:target h3").text_content().endswith("#6")


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler is not installed")
def test_it_fits_a_phone_and_prints_every_fruit(page, tray, tmp_path):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(tray.as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_label("Print the appendix too").check()
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    command = ["pdftotext", tmp_path / "report.pdf", "-"]
    pages = subprocess.check_output(command, encoding="utf-8").rstrip("\f").split("\f")
    assert len(pages) <= 3
    assert "The lot fails" in pages[0]
    assert all(f"Söhne#{number}" in "".join(pages) for number in (4, 5, 6))


def test_a_long_report_keeps_the_worst_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("pomograde.reports.digest.MOST_FRUIT", 3)
    fruit = [graded(mark("scab", n / 7), fruit=f"apple{n}.") for n in (1, 9, 2, 8, 3, 10)]
    write_report(fruit, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert text.index("apple10.") < text.index("apple9.") < text.index("apple8.")
    assert "apple3." not in text
    assert "3 of 6; fruit.csv has all" in text


def test_the_report_says_which_photos_had_a_card_and_what_each_share_is_of(tmp_path):
    fruit = [graded(fruit=f"t#{n}", views=(view(image="t", delta_e=2),)) for n in (1, 2)]
    rot = mark("rot", percent=29, scaled=False)
    fruit += [graded(rot, fruit="u", diameter_mm=None, surface_seen=0.317, defect_fraction=0.915)]
    write_report(fruit, tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "corrected by a card in 1 of 2 photos" in text
    assert "rot 29.00% of the whole surface" in text
    assert "marks on 91.5% of the skin seen" in text
    assert text.count("firmness") == 1


def test_without_a_context_the_standard_is_the_one_it_was_graded_under(tmp_path):
    lot = write_report([graded(mark("rot", 1), standard=USDA)], tmp_path / "report.html")
    assert list(lot.classes) == list(USDA.titles)
    with pytest.raises(PomogradeError, match="one standard"):
        write_report([graded(), graded(standard=USDA)], tmp_path / "report.html")


def test_a_tray_is_shown_once_in_the_photo_with_most_of_its_fruit(disc, tmp_path):
    photos = {"t#1": "abc", "t#2": "bc", "u": "d", "v#1": "e", "v#2": "e"}
    fruit = [
        graded(fruit=name, views=tuple(view(image=image) for image in images))
        for name, images in photos.items()
    ]
    photo = Photo.from_array(np.zeros((600, 900, 3), np.uint8))
    picture = tray_picture(photo, [disc(200, 200), disc(600, 200)])
    write_report(fruit, tmp_path / "report.html", Context(EU, tray_picture=lambda image: picture))
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall("<figcaption>(.)", text) == ["b", "e"]
