"""Fuzzes the reader that leaves weights on disk against protobuf's own parser.

python -m tools.fuzz_wire [COUNT]
"""

from __future__ import annotations

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from onnx import ModelProto, helper, numpy_helper

from onnxc import OnnxcError
from onnxc.serde import wire
from onnxc.serde.reader import parse_file
from onnxc.serde.storage import LAZY_BYTES, DataFile, FileRange, Placeholders

_FILLER = 0x55


def sample() -> bytes:
    """A model with a large tensor in each place where one is left on disk."""
    weight = numpy_helper.from_array(np.full(LAZY_BYTES, _FILLER, np.uint8), "w")
    constant = helper.make_node("Constant", [], ["c"], value=weight)
    branch = helper.make_graph([constant], "branch", [], [], [weight])
    node = helper.make_node("Custom", ["w"], ["y"], body=branch, bodies=[branch], tensors=[weight])
    function = helper.make_function("local", "F", [], ["c"], [constant], [])
    return bytes(
        helper.make_model(helper.make_graph([node], "g", [], [], [weight]), functions=[function]).SerializeToString()
    )


def mutate(data: bytes, structure: list[int], rng: random.Random) -> bytes:
    mutant = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = min(rng.choice(structure), len(mutant) - 1)
        match rng.randrange(7):
            case 0:
                del mutant[max(at, 1) :]
            case 1:
                mutant[at:at] = rng.randbytes(rng.randint(1, 4))
            case 2:
                mutant += data[at:] if rng.random() < 0.5 else data
            case 3:
                mutant[at] ^= 1 << rng.randrange(8)
            case 4:  # the same number, spelt longer
                mutant[at : at + 1] = bytes([mutant[at] | 0x80, *[0x80] * rng.randrange(9), 0])
            case 5:  # a group that hides a graph
                mutant += wire.tag(99, wire.START_GROUP) + data + wire.tag(rng.choice([99, 98]), wire.END_GROUP)
            case _:
                mutant[at] = rng.randrange(256)
    return bytes(mutant)


def ours(path: Path) -> bytes | None:
    placeholders = Placeholders()
    try:
        skeleton = parse_file(DataFile(path), path.name, placeholders).SerializeToString()
    except OnnxcError:
        return None

    def payload(field: wire.Field) -> bytes:
        held = placeholders.lookup(skeleton[field.body : field.end])
        assert isinstance(held, FileRange)
        return held.read()

    return b"".join(wire.splice(skeleton, lambda start, end: placeholders.mark in skeleton[start:end], payload))


def theirs(data: bytes) -> bytes | None:
    try:
        return bytes(ModelProto.FromString(data).SerializeToString())
    except DecodeError:
        return None


def fuzz(count: int, folder: Path) -> Counter[str]:
    data, path, tally = sample(), folder / "mutant.onnx", Counter[str]()
    structure = [index for index, byte in enumerate(data) if byte != _FILLER]
    for seed in range(count):
        path.write_bytes(mutant := mutate(data, structure, random.Random(seed)))
        expected = theirs(mutant)
        tally[f"differ on seed {seed}" if ours(path) != expected else "both read" if expected else "both refuse"] += 1
    return tally


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        result = fuzz(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000, Path(scratch))
    print(dict(result))
    sys.exit(any(outcome.startswith("differ") for outcome in result))
