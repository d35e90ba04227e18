"""Rendered apples with exact truth.

>>> fruit = make_fruit(1, colour="green", blemishes=[Blemish(Label.SCAB, 40, polar_deg=80)])
>>> scene = render([Placed(fruit, facing(80, fruit.blemishes[0].azimuth_deg))])
"""

from pomograde.simulate.blemishes import Blemish, random_blemish
from pomograde.simulate.camera import Camera, facing, random_rotation, turn
from pomograde.simulate.form import Form, random_form
from pomograde.simulate.fruit import Fruit, make_fruit
from pomograde.simulate.scene import Placed, Scene, Sheet, render
from pomograde.simulate.shading import Light
from pomograde.simulate.sight import Sight

__all__ = [
    "Blemish",
    "Camera",
    "Form",
    "Fruit",
    "Light",
    "Placed",
    "Scene",
    "Sheet",
    "Sight",
    "facing",
    "make_fruit",
    "random_blemish",
    "random_form",
    "random_rotation",
    "render",
    "turn",
]
