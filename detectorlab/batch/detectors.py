"""Loads a job's detector, and sums up its settings so that a resumed run can be held to them."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from detectorlab.angles import Tilted
from detectorlab.batch.searching import Search
from detectorlab.cascade import loading
from detectorlab.core.detector import Detector
from detectorlab.core.files import explaining, file_digest
from detectorlab.discovery.registry import installed

DetectorChoice = Detector | str | os.PathLike[str] | None


def loaded(choice: DetectorChoice, angles: Sequence[float] | None) -> Detector:
    detector = choice if isinstance(choice, Detector) else loading.load(choice)
    return detector if angles is None else Tilted(detector, angles)


def settings_digest(choice: DetectorChoice, search: Search, track: bool) -> str:
    """Differs when the records would. A model counts by its content, not by where it lies."""
    threshold = search.detector.threshold if search.threshold is None else search.threshold
    angles = search.detector.angles if isinstance(search.detector, Tilted) else []
    numbers = [search.min_size, search.max_size, threshold, *sorted(angles)]
    if track:  # A given threshold also starts tracks.
        numbers.append(search.threshold)
    settings = [None if number is None else float(number) for number in numbers], track
    return hashlib.sha256(_identity(choice) + repr(settings).encode()).hexdigest()[:8]


def _identity(choice: DetectorChoice) -> bytes:
    if isinstance(choice, Detector):  # It may hold anything, so `Recheck` tells it by what it finds.
        return type(choice).__qualname__.encode()
    name = loading.default_name() if choice is None else choice
    if isinstance(name, str) and name in installed().names("detector"):
        listing = installed().listing(name)
        return name.encode() + _content(listing.weights) + _content(listing.recipe)
    return _content(Path(name))


def _content(path: Path | None) -> bytes:
    if path is None:
        return b""
    with explaining(f"read {path}"):
        return file_digest(path)
