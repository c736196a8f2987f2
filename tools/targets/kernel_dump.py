"""Prints what the installed onnxruntime says of itself, as JSON. Its input maps labels to models, in hex."""

from __future__ import annotations

import json
import sys

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema, get_all_opkernel_def


def loads(model: str) -> bool:
    try:
        onnxruntime.InferenceSession(bytes.fromhex(model), providers=["CPUExecutionProvider"])
    except Exception:  # its exception classes share no base
        return False
    return True


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(4)
    kernels = [kernel for kernel in get_all_opkernel_def() if kernel.provider == "CPUExecutionProvider"]
    own = [schema for schema in get_all_operator_schema() if schema.domain == "com.microsoft"]
    found = {
        "loads": [label for label, model in json.load(sys.stdin).items() if loads(model)],
        "kernels": [[each.domain, each.op_name, *each.version_range, each.type_constraints] for each in kernels],
        "signatures": {schema.name: [len(schema.inputs), sorted(schema.attributes)] for schema in own},
    }
    json.dump(found, sys.stdout)
