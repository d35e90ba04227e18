"""Which fruit count in a group's curve. A fruit is a letter a day: sound, rotten, missing or -."""

import pytest
from apples import mark

from pomograde.core.apple import Apple
from pomograde.core.verdict import Graded, Verdict
from pomograde.trial.curves import Curves
from pomograde.trial.design import Design
from pomograde.trial.records import FruitTime, Presence

DESIGN = Design([f"A{day}" for day in range(3)], r"(?P<tray>A)(?P<time>\d)")
ROT = mark("rot", percent=2, scaled=False)
ABSENT = {"m": Presence.MISSING, "-": Presence.NO_PHOTO}


def record(letter, time):
    rot = (ROT,) * (letter == "r")
    apple = Apple(fruit="", views=(), surface_seen=0.3, defect_fraction=0.0, defects=rot)
    return FruitTime(
        fruit="",
        time=time,
        status=ABSENT.get(letter, Presence.SEEN),
        present=letter not in ABSENT,
        tray="A",
        cell=None,
        candidates=(),
        user=(),
        has_metadata=True,
        graded=None if letter in ABSENT else Graded(apple, Verdict(grade="I", provisional=True)),
        lesions=(),
        picture=None,
    )


@pytest.mark.parametrize(
    ("tray", "rotten_of_all"),
    [
        pytest.param("rmm sss", [(2, 4), (2, 4), (2, 4)], id="one fruit thrown out"),
        pytest.param("rr- ss-", [(2, 4), (2, 4), (1, 2)], id="not photographed yet"),
        pytest.param("r-m s-s", [(2, 4), (1, 2), (2, 4)], id="a day left out"),
        pytest.param("rmm sms", [(2, 4), (1, 2), (2, 4)], id="an empty photo"),
        pytest.param("rm- sr-", [(2, 4), (3, 4), (3, 4)], id="the whole tray thrown out"),
        pytest.param("r--", [(2, 3), (2, 3), (2, 3)], id="a lone fruit thrown out"),
    ],
)
def test_rotten_fruit_never_count_without_the_sound_ones_of_their_tray(tray, rotten_of_all):
    curves = Curves(DESIGN, {})
    for fruit in ("rrr sss", tray):
        curves.add([list(map(record, days, DESIGN.rounds)) for days in fruit.split()])
    points = curves.points("rot_incidence")
    assert [(round(one.mean * one.fruit), one.fruit) for one in points] == rotten_of_all
