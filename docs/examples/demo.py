"""Repairs a model that onnxruntime rejects, and runs the result."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import onnxc

BROKEN = Path(__file__).with_name("broken.onnxtxt")
x = np.arange(12, dtype=np.float32).reshape(1, 3, 4) ** 2

print(f"1. onnxruntime rejects {BROKEN.name}:")
try:
    onnxruntime.InferenceSession(onnx.parser.parse_model(BROKEN.read_text()).SerializeToString())
except Exception as error:
    print(f"   {error}")
else:
    raise SystemExit("it was meant to be broken")

with tempfile.TemporaryDirectory() as folder:
    fixed = Path(folder, "fixed.onnx")
    print(f"\n2. onnxc opt {BROKEN.name} -o fixed.onnx --passes=adapt-opset,fix-conv-group")
    for entry in onnxc.compile_file(BROKEN, fixed, ["adapt-opset", "fix-conv-group"]).passes:
        for change in entry.changes:
            print(f"   {entry.name}: {change.rule} at {change.path} {change.detail}".rstrip())
    (y,) = onnxruntime.InferenceSession(fixed).run(None, {"x": x})

features = x[..., :-1] * [[1], [0.5], [-1]] + x[..., 1:] * [[2], [0.5], [1]]
np.testing.assert_allclose(y, features - features.mean(-1, keepdims=True), atol=1e-5)
print(f"\n3. onnxruntime runs fixed.onnx, and agrees with NumPy:\n{y}")
