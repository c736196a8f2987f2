"""Crashes or hangs on a model with a Softplus. It starts quickly, since it is started again after each."""

import os
import shutil
import sys
import time
from pathlib import Path

for line in sys.stdin:
    folder = Path(line.rstrip("\n"))
    content = (folder / "model.onnx").read_bytes()
    if b'"\x08Softplus' in content:  # the field op_type
        time.sleep(1000) if sys.argv[1] == "hang" else os._exit(3)
    if b"trivial" in content:
        shutil.copy(folder / "inputs.npz", folder / "results.npz")
    else:
        import mock_toolchain

        mock_toolchain.run(folder, [])
    print("ok", flush=True)
