"""Finds the built-in rules that a target file or a .pat file names as "onnxc/...", wherever they lie now."""

from importlib.resources import files
from pathlib import Path

PREFIX = "onnxc/"
ROOT = Path(str(files("onnxc.patterns")))
_MOVED = {  # stored files name the folders of release 0.1.0
    "adapt": "legalize/versions",
    "convert": "legalize/whole_graph",
    "decompose": "legalize/decompose",
    "forms": "legalize/attributes",
    "fp16": "precision/fp16",
    "targets/detours": "legalize/workarounds",
    "tuning": "tune",
}


def builtin_place(name: str) -> str:
    """Its path under ROOT."""
    place = name.removeprefix(PREFIX)
    moved = (new + place.removeprefix(old) for old, new in _MOVED.items() if f"{place}/".startswith(f"{old}/"))
    return next(moved, place)
