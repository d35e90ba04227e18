"""A measure over time as an SVG figure, which the report shows and a paper can take."""

from collections.abc import Sequence
from functools import cache
from math import ceil, floor, log10
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from pomograde.trial.curves import Measure, Point

_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 464, 34, 254
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#000000", "#e69f00", "#56b4e9")
"""Okabe and Ito's, which differ for any colour vision. The markers differ too, for print."""
_MARKERS = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5l-5 5l-5-5z",
)
_DODGE_PX, _MOST_DODGE_PX = 5, 20
_LONGEST_LABEL, _LETTER_PX, _LEGEND_LINE_PX = 56, 7, 18


class _Line(NamedTuple):
    label: str
    colour: str
    marker: str
    points: list[tuple[float, float, float, float]]
    """x, then y of the mean and of its two bounds."""
    legend_xy: tuple[int, int]


@cache
def templates() -> Environment:
    """The templates of the figures and the report."""
    return Environment(
        loader=PackageLoader("pomograde.trial"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def group_label(group: tuple[str, ...]) -> str:
    """A group's name in a legend."""
    label = ", ".join(value or "not given" for value in group) or "All fruit"
    return "".join(letter if letter.isprintable() else " " for letter in label)


def figure(measure: Measure, points: Sequence[Point], groups: Sequence[tuple[str, ...]]) -> str:
    """Plot one or more points. A group has the style of its place in `groups` in every figure."""
    gain = 100 if measure.is_share else 1
    values = [gain * v for one in points for v in (one.mean, one.low, one.high) if v is not None]
    y_ticks = _ticks(0 if measure.is_share else min(values), max(values))
    days = sorted({point.day for point in points})
    margin = 0.05 * (days[-1] - days[0]) or 1
    first, last = days[0] - margin, days[-1] + margin

    def x(day: float) -> float:
        return round(_LEFT + (day - first) / (last - first) * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        share = (value - y_ticks[0]) / (y_ticks[-1] - y_ticks[0])
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)

    lines, legend_x, legend_y = [], _LEFT, _BOTTOM + 58
    for place, group in enumerate(groups):
        dodge = (place - (len(groups) - 1) / 2) * min(_DODGE_PX, _MOST_DODGE_PX / len(groups))
        drawn = [
            (
                round(x(one.day) + dodge, 1),
                y(gain * one.mean),
                y(gain * (one.mean if one.low is None else one.low)),
                y(gain * (one.mean if one.high is None else one.high)),
            )
            for one in points
            if one.group == group
        ]
        label = group_label(group)[:_LONGEST_LABEL]
        width = 30 + _LETTER_PX * len(label)
        if legend_x > _LEFT and legend_x + width > _RIGHT:
            legend_x, legend_y = _LEFT, legend_y + _LEGEND_LINE_PX
        style = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
        lines.append(_Line(label, *style, drawn, (legend_x, legend_y)))
        legend_x += width
    x_ticks = days if len(days) == 1 else _ticks(days[0], days[-1])
    return (
        templates()
        .get_template("figure.svg")
        .render(
            measure=measure,
            lines=lines,
            x_ticks=[(x(day), f"{day:g}") for day in x_ticks if first <= day <= last],
            y_ticks=[(y(value), f"{value:g}") for value in y_ticks],
            left=_LEFT,
            right=_RIGHT,
            top=_TOP,
            bottom=_BOTTOM,
            height=legend_y + 14,
        )
    )


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose the range."""
    high = high if high > low else low + 1
    power = 10.0 ** floor(log10((high - low) / 6))
    step = next(power * n for n in (1, 2, 5, 10) if power * n >= (high - low) / 6)
    return [round(n * step, 9) for n in range(floor(low / step), ceil(high / step - 1e-9) + 1)]
