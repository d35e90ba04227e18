import os
import shutil

import pytest
from line.servers import Mosquitto

from pomograde.core.labels import Label
from pomograde.simulate import Blemish, make_fruit
from pomograde.simulate.cutouts import rolling


@pytest.fixture(scope="session")
def turns():
    """A sound red apple of 80 mm, a rotten green one of 72 mm, and a sound striped one of 66 mm."""
    rot = [Blemish(Label.ROT, 900, polar_deg=90)]
    return [
        rolling(make_fruit(1, colour="red", diameter_mm=80)),
        rolling(make_fruit(2, colour="green", diameter_mm=72, blemishes=rot)),
        rolling(make_fruit(3, colour="striped", diameter_mm=66)),
    ]


@pytest.fixture
def mosquitto(tmp_path):
    """A broker on loopback, not yet started."""
    program = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "mosquitto is not installed"
        )
    broker = Mosquitto(program, tmp_path)
    yield broker
    broker.stop()
