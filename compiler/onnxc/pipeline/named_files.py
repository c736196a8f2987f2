"""The files that settings name."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from onnxc.target.loader import names_a_file

_SAMPLES = ("*.np[yz]", "input_*.pb", "test_data_set*/**/*.np[yz]", "test_data_set*/**/input_*.pb")


def names_an_array(fixed_input: object) -> bool:
    return isinstance(fixed_input, Path) or (isinstance(fixed_input, str) and fixed_input.endswith(".npy"))


def named_files(settings: object) -> Iterator[Path]:
    """Of the options or of a pass. What a target extends or imports shows only once it is loaded."""
    if (target := getattr(settings, "target", None)) and names_a_file(target):
        yield Path(target)
    yield from map(Path, filter(names_an_array, getattr(settings, "fixed_inputs", {}).values()))
    for place in (Path(given) for given in getattr(settings, "inputs", ()) if isinstance(given, str | os.PathLike)):
        yield place
        yield from (sample for pattern in _SAMPLES for sample in sorted(place.glob(pattern)))
