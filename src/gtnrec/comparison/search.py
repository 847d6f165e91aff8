"""Choosing a baseline's settings on validation."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

Point = tuple[int, ...]  # a place on a grid of settings
LEAST_GAIN = 1.004  # smaller ones are chance, and following them takes long


class Found(NamedTuple):
    point: Point
    tried: int


def climb(merit: Callable[[Point], float], moves: Sequence[Point], most_steps: int) -> Found:
    """From the origin, take the first move that is clearly better until none is. Each point is tried once."""
    best = (0,) * len(moves[0])
    merits = {best: merit(best)}
    while True:
        for move in moves:
            point = tuple(here + step for here, step in zip(best, move, strict=True))
            if point not in merits and max(map(abs, point)) <= most_steps:
                merits[point] = merit(point)
                if merits[point] > LEAST_GAIN * merits[best]:
                    best = point
                    break
        else:
            return Found(best, len(merits))
