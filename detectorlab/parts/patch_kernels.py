"""Compiled loops behind `patches`. They work on blocks of windows, one window to a vector lane.

They need at least `LANES` windows, since the last block overlaps the one before. For each of the window's `points`,
`terms` holds its three weights in the plane's fit, its x and y, and 1 if it is inside the mask.
Indices are unsigned so that Numba adds no test for negative ones.
"""

import numpy as np

from detectorlab.toolkit import Array, kernel
from detectorlab.toolkit.kernels import inner
from detectorlab.toolkit.lanes import filled, load, store, widened

LANES = 16
BINS = 512
NOISE_VARIANCE = 4.0
_SLOTS = (0,) * LANES
_SHORTEST_RUN = 6


@kernel
def _places(pixels: Array, corners: Array, window: tuple[int, int], points: Array) -> tuple[Array, Array]:
    """In the flattened raster: each window's corner, and the way from there to each of its points."""
    starts, offsets = np.empty(len(corners), np.intp), np.empty(len(points), np.uint64)
    for index in range(len(corners)):
        x, y = corners[index, 0], corners[index, 1]
        if x < 0 or y < 0 or x + window[0] > pixels.shape[1] or y + window[1] > pixels.shape[0]:
            raise IndexError("a window lies outside the raster")
        starts[index] = y * pixels.shape[1] + x
    for index in range(len(points)):
        offsets[index] = points[index, 1] * pixels.shape[1] + points[index, 0]
    return starts, offsets


@inner
def _residuals(
    flat: Array, starts: Array, offsets: Array, terms: Array, scattered: Array, block: Array, shortest: int
) -> int:
    """Fills `block` with each point's value in `LANES` windows, less their planes. Returns how many lanes are right.

    `starts` are the windows' corners in the `flat` raster. Neighbours in a row are read together, which is much
    quicker. If at least `shortest` are left in a row, it takes only those and wastes the other lanes.
    """
    first, step, run = starts[0], starts[1] - starts[0], 1
    while run < LANES and starts[run] == first + step * run:
        run += 1
    in_a_row = run >= shortest and 1 <= step <= 2 and first + np.intp(offsets[-1]) + step * LANES <= len(flat)
    if not in_a_row:
        for lane in range(np.uint64(LANES)):
            start = np.uint64(starts[lane])
            for point in range(np.uint64(len(offsets))):
                scattered[point * np.uint64(LANES) + lane] = flat[start + offsets[point]]
    level = across = down = filled(0, _SLOTS)
    for point in range(len(offsets)):
        if not in_a_row:
            values = widened(scattered, point * LANES, 1, _SLOTS)
        elif step == 1:
            values = widened(flat, first + np.intp(offsets[point]), 1, _SLOTS)
        else:
            values = widened(flat, first + np.intp(offsets[point]), 2, _SLOTS)
        store(block, point * LANES, values)
        level = level + values * filled(terms[point, 0], _SLOTS)
        across = across + values * filled(terms[point, 1], _SLOTS)
        down = down + values * filled(terms[point, 2], _SLOTS)
    for point in range(len(offsets)):
        x, y = filled(terms[point, 3], _SLOTS), filled(terms[point, 4], _SLOTS)
        store(block, point * LANES, load(block, point * LANES, _SLOTS) - level - x * across - y * down)
    return run if in_a_row else LANES


@kernel
def equalise(
    pixels: Array, corners: Array, window: tuple[int, int], points: Array, terms: Array, out: Array, ties: float
) -> None:
    """A pixel becomes (2·below + ties·equal) / n − 1."""
    starts, offsets = _places(pixels, corners, window, points)
    flat, size, count, done = pixels.reshape(-1), len(points) * LANES, len(corners), 0
    scattered, block, slots = np.empty(size, np.uint8), np.empty(size, np.float32), np.empty(size, np.uint16)
    table = np.empty(BINS * LANES, np.float32)  # One histogram to a lane, interleaved.
    counts = table.view(np.int32)  # Whole numbers are quicker to count with.
    inside, target, lanes = np.flatnonzero(terms[:, 5]).astype(np.uint64), out.reshape(-1), np.uint64(LANES)
    lane_of = (np.arange(size) % LANES).astype(np.int32)
    unit, one, share = filled(1 / len(inside), _SLOTS), filled(1, _SLOTS), filled(ties, _SLOTS)
    while done < count:
        start = min(done, count - LANES)
        done = start + _residuals(flat, starts[start:], offsets, terms, scattered, block, LANES)
        for index in range(size):
            value = min(max(block[index] + np.float32(BINS / 2 + 0.5), np.float32(0)), np.float32(BINS - 1))
            slots[index] = np.int32(value) * LANES + lane_of[index]
        lowest, highest = np.uint16(BINS * LANES - 1), np.uint16(0)
        for index in range(size):
            lowest, highest = min(lowest, slots[index]), max(highest, slots[index])
        used = range(lowest // LANES * LANES, highest + 1, LANES)
        for at in used:
            store(table, at, filled(0, _SLOTS))
        for masked in inside:
            for lane in range(lanes):
                counts[slots[masked * lanes + lane]] += np.int32(1)
        for at in range(np.uint64(used.start), np.uint64(used.start + len(used) * LANES)):
            table[at] = counts[at]
        below = filled(0, _SLOTS)
        for at in used:
            equal = load(table, at, _SLOTS)
            store(table, at, (below + below + share * equal) * unit - one)
            below = below + equal
        for point in range(np.uint64(len(points))):
            row = point * np.uint64(count) + np.uint64(start)
            for lane in range(lanes):
                target[row + lane] = table[slots[point * lanes + lane]]


@kernel
def standardise(
    pixels: Array, corners: Array, window: tuple[int, int], points: Array, terms: Array, out: Array
) -> None:
    starts, offsets = _places(pixels, corners, window, points)
    flat, size, count, done = pixels.reshape(-1), len(points) * LANES, len(corners), 0
    scattered, block, gains = np.empty(size, np.uint8), np.empty(size, np.float32), np.empty(LANES, np.float32)
    inside, target = np.flatnonzero(terms[:, 5]), out.reshape(-1)
    while done < count:
        start = min(done, count - LANES)
        shortest = _SHORTEST_RUN if start == done else LANES
        done = start + _residuals(flat, starts[start:], offsets, terms, scattered, block, shortest)
        squares = filled(0, _SLOTS)
        for masked in inside:
            values = load(block, masked * LANES, _SLOTS)
            squares = squares + values * values
        store(gains, 0, squares)
        for lane in range(LANES):
            gains[lane] = np.float32(1) / np.sqrt(gains[lane] / np.float32(len(inside)) + np.float32(NOISE_VARIANCE))
        gain = load(gains, 0, _SLOTS)
        for point in range(len(points)):
            store(target, point * count + start, load(block, point * LANES, _SLOTS) * gain)
