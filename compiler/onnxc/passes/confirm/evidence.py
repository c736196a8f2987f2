"""Saves a fault's small model, in a folder that a runner can be given as it is."""

from __future__ import annotations

import json
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from onnxc.passes.confirm.examiner import fed
from onnxc.passes.confirm.locating import Fault
from onnxc.runtime.backends.command import save_arrays
from onnxc.serde import write_model
from onnxc.serde.atomic import reporting_failure


def save_fault(fault: Fault, beside: Path | None) -> Path:
    """In a new folder, beside that file or else among the temporary ones. Gives the model's path."""
    folder, small = _new_folder(beside), fault.small
    write_small_model(fault, folder / "model.onnx", folder / "inputs.npz")
    with reporting_failure(folder):
        (folder / "outputs.json").write_text(json.dumps([value.name for value in small.model.graph.outputs]))
        if small.expected:
            index = next(index for index, feeds in enumerate(small.sets) if feeds is fault.symptom.feeds)
            save_arrays(folder / "expected.npz", small.expected.outputs[index])
    return folder / "model.onnx"


def write_small_model(fault: Fault, path: Path, inputs: Path) -> None:
    fault.small.model.is_untouched = False
    write_model(fault.small.model, path)
    with reporting_failure(inputs):
        save_arrays(inputs, fed(fault.small.model, fault.symptom.feeds))


def _new_folder(beside: Path | None) -> Path:
    with suppress(OSError):
        for number in count(1) if beside else ():
            assert beside is not None
            with suppress(FileExistsError):
                (folder := beside.with_name(f"{beside.stem}.fault" + f"-{number}" * (number > 1))).mkdir()
                return folder
    return Path(tempfile.mkdtemp(prefix="onnxc-fault-"))
