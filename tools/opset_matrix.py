"""Converts each of ONNX's operator tests to nine opsets, and runs the results against its expected outputs.

The exit status is 1 if any result is invalid or wrong.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter, defaultdict

import onnx

import onnxc
from tools.operator_tests import OperatorTest, is_valid, operator_tests

OPSETS = (9, 11, 13, 15, 17, 18, 21, 23, 26)
OUTCOMES = ("Right", "Refused", "Wrong or invalid")
RIGHT, REFUSED, WRONG = OUTCOMES


def opset_of(model: onnx.ModelProto) -> int:
    return next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))


def outcome(context: onnxc.Context, test: OperatorTest, opset: int) -> str:
    try:
        model = context.optimize(test.model, "adapt-opset", opset=opset)
    except onnxc.OnnxcError:
        return REFUSED
    return RIGHT if opset_of(model) == opset and is_valid(model) and test.is_met_by(model) else WRONG


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", metavar="TEXT", help="only the tests whose name holds this")
    only = parser.parse_args().only
    tally = defaultdict[str, Counter[str]](Counter)
    with onnxc.Context() as context:
        for test in operator_tests(only):
            own = opset_of(test.model)
            for opset in (opset for opset in OPSETS if opset != own):
                tally["Up" if opset > own else "Down"][found := outcome(context, test, opset)] += 1
                if found == WRONG:
                    print(f"{test.name} is wrong or invalid at opset {opset}", flush=True)
    rows = [["Direction", "Conversions", *OUTCOMES], ["---"] * 5]
    rows += [[way, str(counts.total()), *(str(counts[each]) for each in OUTCOMES)] for way, counts in tally.items()]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return any(counts[WRONG] for counts in tally.values())


if __name__ == "__main__":
    sys.exit(main())
