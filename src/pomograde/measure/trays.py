"""Tell which fruit is which in several photos of one tray."""

from collections.abc import Sequence

import numpy as np

from pomograde.core.arrays import Floats, Ints
from pomograde.core.view import View

# Places are complex numbers x + iy in fruit diameters, so a camera's move is `gain * z + shift`.
_SAME_CELL = 0.5
_UNMOVED = 0.2
_CLEARLY_LESS = 0.7
_GREATEST_TURN_RAD = np.radians(30)


def match_trays(views_per_photo: Sequence[Sequence[View]]) -> list[list[View]]:
    """Group the views of several photos by fruit, from their places on the tray.

    The camera may shift, zoom or turn a little between photos, and over the mat it may turn any
    way. An empty cell leaves its fruit with fewer views and moves no other. Photos of a single
    fruit show the same one wherever it lies.

    Returns:
        The views of each fruit, in the photos' order. The fruit are in the order of the fullest
        photo, followed by those that it lacks.
    """
    photos = [views for views in views_per_photo if views]
    if not photos:
        return []
    fullest = max(photos, key=len)
    if len(fullest) == 1:
        return [[views[0] for views in photos]]
    unit = _diameter(fullest)
    upright = [
        _places(views) * np.exp(-1j * turn_rad) / unit
        for views, turn_rad in zip(photos, _mat_turns(photos), strict=True)
    ]
    cells = upright[photos.index(fullest)]
    fruit: list[list[View]] = [[] for _ in fullest]
    for views, seen in zip(photos, upright, strict=True):
        zoom = unit / _diameter(views)
        places = _align(seen, cells, zoom)
        # A phone that points down may save its photo turned by quarters.
        if views[0].mat_turn_rad is None and len(views) - len(_pair(places, cells)[0]) > 1:
            first = cells[: len(fullest)]
            turned = [_align(seen * 1j**quarters, first, zoom) for quarters in (1, 2, 3)]
            places = _best_way_up(places, turned, first, _log_sizes(views), _log_sizes(fullest))
        matched = dict(zip(*_pair(places, cells), strict=True))
        for index, view in enumerate(views):
            if index in matched:
                fruit[matched[index]].append(view)
            else:
                fruit.append([view])
                cells = np.append(cells, places[index])
    return fruit


def _mat_turns(photos: Sequence[Sequence[View]]) -> list[float]:
    """How the mat lies in each photo; where it was not found, as in the nearest that shows it."""
    turns = enumerate(views[0].mat_turn_rad for views in photos)
    known = {index: turn for index, turn in turns if turn is not None} or {0: 0.0}
    return [known[min(known, key=lambda other: abs(other - index))] for index in range(len(photos))]


def _places(views: Sequence[View]) -> Floats:
    """Centres from the middle of the photo, over its longer side."""
    width, height = views[0].photo_wh
    centres = np.array([complex(view.window.centre_x, view.window.centre_y) for view in views])
    return (centres - complex(width, height) / 2) / max(width, height)


def _diameter(views: Sequence[View]) -> float:
    return float(np.median([view.outline.diameter_px for view in views])) / max(views[0].photo_wh)


def _pair(places: Floats, cells: Floats) -> tuple[Ints, Ints]:
    """Indices of the places and cells that are each other's nearest, and near enough."""
    distance = np.abs(places[:, None] - cells)
    nearest, rows = distance.argmin(axis=1), np.arange(len(places))
    mutual = (distance.argmin(axis=0)[nearest] == rows) & (distance[rows, nearest] < _SAME_CELL)
    return rows[mutual], nearest[mutual]


def _log_sizes(views: Sequence[View]) -> Floats:
    return np.log([view.outline.diameter_px for view in views])


def _best_way_up(
    places: Floats, turned: Sequence[Floats], cells: Floats, sizes: Floats, cell_sizes: Floats
) -> Floats:
    """A turn is believed if it gives every fruit a cell, and their sizes agree better too."""

    def disagreement(moved: Floats) -> float:
        rows, columns = _pair(moved, cells)
        return float(np.std(sizes[rows] - cell_sizes[columns])) if len(rows) > 2 else np.inf

    fitting = [moved for moved in turned if len(_pair(moved, cells)[0]) == len(places) > 3]
    best = min(fitting, key=disagreement, default=places)
    return best if disagreement(best) + 0.01 < _CLEARLY_LESS * disagreement(places) else places


def _align(places: Floats, cells: Floats, zoom: float) -> Floats:
    """Move a photo's places onto the cells, by the least move that matches the most of them."""
    rows, columns = _pair(places, cells)
    unmoved = np.count_nonzero(np.abs(places[rows] - cells[columns]) < _UNMOVED)
    # A tray is a lattice, so a shift by one cell may match more fruit than the truth does when
    # cells at its edge are empty. A camera that evidently stood still is therefore believed.
    if len(rows) == len(places) or unmoved > len(places) / 2:
        return places
    middle = np.argsort(np.abs(places - places.mean()))[:3]
    starts = [places] + [
        (places - places[anchor]) * zoom * np.exp(1j * turn_rad) + cell
        for anchor in middle
        for cell in cells[np.argsort(np.abs(cells - places[anchor]))[:16]]
        for turn_rad in (0, -0.25, 0.25)
    ]

    def merit(moved: Floats) -> float:
        rows, columns = _pair(moved, cells)
        misfit = np.abs(moved[rows] - cells[columns]).sum()
        return float(len(rows) - misfit / 2 - 0.2 * np.abs(moved - places).mean())

    return max((_settle(start, cells) for start in starts), key=merit)


def _settle(places: Floats, cells: Floats) -> Floats:
    """Iterate pairing and the least-squares similarity between the pairs."""
    for _ in range(3):
        rows, columns = _pair(places, cells)
        if len(rows) < 3:
            break
        source, target = places[rows], cells[columns]
        spread = source - source.mean()
        gain = np.vdot(spread, target) / np.vdot(spread, spread)
        if abs(np.angle(gain)) > _GREATEST_TURN_RAD:
            break
        places = (places - source.mean()) * gain + target.mean()
    return places
