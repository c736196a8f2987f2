"""The toolchains that are measured, and how each is installed."""

from __future__ import annotations

import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = Path.home() / ".cache" / "onnxc-targets"
_LITERT_NEEDS = (
    "numpy==2.2.6 onnx==1.20.1 onnxruntime==1.26.0 opencv-python-headless==4.13.0.92 ai-edge-litert==2.1.2 "
    "sne4onnx==2.0.1 sng4onnx==2.0.1 h5py==3.14.0 ml-dtypes==0.5.4 setuptools==81.0.0 flatbuffers==25.12.19 psutil tqdm"
)
"""onnx2tf needs Python 3.12, so this tool must run in one."""
_RKNN_NEEDS = (
    "numpy==1.26.4 onnx==1.18.0 onnxruntime<1.24 torch==2.13.0 protobuf==4.25.4 opencv-python-headless<4.11 "
    "setuptools<80 scipy psutil ruamel.yaml tqdm fast-histogram"
)


@dataclass(frozen=True)
class Toolchain:
    packages: str
    """Those that are measured. They are installed without their own dependencies."""
    needs: str = "numpy"
    is_on_npm: bool = False
    opset: int | None = None
    effort: float = 1
    tolerance: float = 2e-3
    network_tolerance: float = 2e-3
    """The relative error that an output of a whole network may have, in the L2 norm."""

    def command(self, name: str, python: Path | None = None) -> str:
        """The server that runs models. Without a `python`, the toolchain is installed first."""
        runner = ROOT / f"dialects/targets/runners/run_{name.partition('@')[0].replace('-', '_')}.py"
        return shlex.join(map(str, [python or self.install(name), runner]))

    def install(self, name: str) -> Path:
        """Gives the Python of the toolchain's own environment."""
        home = CACHE / name
        python = home / "bin" / "python"
        if not (home / "ready").exists():
            subprocess.run([sys.executable, "-m", "venv", home], check=True)
            pip = [str(python), "-m", "pip", "install", "--quiet"]
            subprocess.run([*pip, *self.needs.split()], check=True)
            npm = ["npm", "install", "--ignore-scripts", f"--prefix={home}"]
            subprocess.run([*(npm if self.is_on_npm else [*pip, "--no-deps"]), *self.packages.split()], check=True)
            (home / "ready").touch()
        return python


TOOLCHAINS = {
    "litert@2.1": Toolchain("onnx2tf==2.6.9 ai-edge-litert==2.1.2", _LITERT_NEEDS),
    "mnn@3.6": Toolchain("MNN==3.6.1"),
    "ncnn@20261020": Toolchain("pnnx==20261020 ncnn==1.0.20261020"),
    "onnxruntime@1.15": Toolchain("onnxruntime==1.15.1", "numpy<2"),
    "onnxruntime-web@1.30": Toolchain("onnxruntime-web@1.30.0", is_on_npm=True),
    "opencv@4.10": Toolchain("opencv-python-headless==4.10.0.84", "numpy<2"),
    "opencv@5.1": Toolchain("opencv-python-headless==5.1.0.95"),
    "openvino@2023.3": Toolchain("openvino==2023.3.0", "numpy<2"),
    "openvino@2026.5": Toolchain("openvino==2026.5.1"),
    "qnn@2.7": Toolchain(
        "onnxruntime-qnn==2.7.0", "onnxruntime==1.32.0", effort=0.5, tolerance=2e-2, network_tolerance=5e-2
    ),
    "rknn@2.5": Toolchain("rknn-toolkit2==2.5.0", _RKNN_NEEDS, effort=0.1, tolerance=2e-2, network_tolerance=5e-2),
    "tract@0.23": Toolchain("tract==0.23.9"),
}
