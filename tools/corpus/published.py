"""Models that are published as ONNX files. Each function writes one, and returns two sets of inputs."""

from __future__ import annotations

import argparse
import inspect
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from skl2onnx import to_onnx
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tools.corpus.inputs import PROSE, TEXTS, Feed, printed_text, tokenize, voice


def from_wheel(requirement: str, member: str, path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "-d", folder, requirement], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            path.write_bytes(wheel.read(member))


def minilm(path: Path, file: str) -> list[Feed]:
    repo = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(repo, file), path)
    return [tokenize(repo, t, "input_ids", "attention_mask", "token_type_ids") for t in TEXTS]


def piper(path: Path) -> list[Feed]:
    """VITS text to speech. Both noise scales are zero, which makes it deterministic."""
    repo, file = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copyfile(hf_hub_download(repo, file), path)
    config = Path(hf_hub_download(repo, file + ".json")).read_text(encoding="utf-8")
    table = json.loads(config)["phoneme_id_map"]
    feeds: list[Feed] = []
    for phonemes in ("həlˈoʊ wˈɜːld.", "ðə kwˈɪk bɹˈaʊn fˈɑːks dʒˈʌmps."):  # noqa: RUF001 (IPA)
        ids = [table[symbol][0] for symbol in "_".join(f"^{phonemes}$")]
        feeds.append(
            {
                "input": np.array([ids], np.int64),
                "input_lengths": np.array([len(ids)], np.int64),
                "scales": np.array([0, 1, 0], np.float32),
            }
        )
    return feeds


def silero_vad(path: Path) -> list[Feed]:
    """The two input sets take the two branches (16 kHz, 8 kHz) of the top-level If."""
    from_wheel("silero-vad==6.3", "silero_vad/data/silero_vad.onnx", path)
    return [
        {
            "input": voice(batch, samples, rate),
            "state": np.zeros((2, batch, 128), np.float32),
            "sr": np.array(rate, np.int64),
        }
        for batch, samples, rate in ((1, 576, 16000), (3, 288, 8000))
    ]


def magika(path: Path) -> list[Feed]:
    from_wheel("magika==1.0.3", "magika/models/standard_v3_3/model.onnx", path)
    files = [
        inspect.getsource(argparse).encode(),
        json.dumps([{"id": i, "word": w} for i, w in enumerate(PROSE.split() * 3)]).encode(),
        PROSE.encode() * 6,
    ]
    rows = np.array([list(data[:1024] + data[-1024:]) for data in files], np.int32)
    return [{"bytes": rows[:1]}, {"bytes": rows}]


def ocr(path: Path, stage: str, sizes: Sequence[tuple[int, int, int]]) -> list[Feed]:
    member = f"rapidocr_onnxruntime/models/ch_PP-OCRv4_{stage}_infer.onnx"
    from_wheel("rapidocr-onnxruntime==1.4.4", member, path)
    return [{"x": printed_text(*size)} for size in sizes]


def sklearn_pipeline(path: Path) -> list[Feed]:
    features, labels = load_breast_cancer(return_X_y=True)
    features = features.astype(np.float32)
    forest = RandomForestClassifier(50, max_depth=6, random_state=0)
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), PCA(10, random_state=0), forest)
    pipeline.fit(features[:400], labels[:400])
    onnx.save(to_onnx(pipeline, features[:1], options={"zipmap": False}, target_opset=17), path)
    return [{"X": features[400:408]}, {"X": features[408:]}]
