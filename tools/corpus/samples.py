"""Writes real samples for the corpus: python -m tools.corpus.samples FOLDER [NAME ...].

NAME.calibration/ and NAME.evaluation/ get one .npz for each sample, from different texts, photographs and recordings.
Those come from Python's manual, scikit-image, scikit-learn, and Debian's fortunes-min and pocketsphinx-testdata, which
apt-get downloads. It needs what tools.corpus needs, and scikit-image.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, TypeVar

import numpy as np
import onnxruntime as ort
import skimage
import sklearn.datasets
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from transformers import AutoTokenizer, WhisperFeatureExtractor

from tools.corpus.inputs import Feed

COUNTS = {"calibration": 32, "evaluation": 16}
PHOTOS = {
    "calibration": "astronaut.png chelsea.png motorcycle_left.png brick.png coins.png hubble_deep_field.jpg china.jpg",
    "evaluation": "coffee.png rocket.jpg camera.png flower.jpg",
}
Source = Callable[[Path, str], Iterator[Feed]]
"""From the model and the name of the split."""
Item = TypeVar("Item")


@cache
def debian_files(package: str, pattern: str) -> list[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
        subprocess.run(["dpkg", "-x", *Path(folder).glob("*.deb"), folder], check=True)
        return [path.read_bytes() for path in sorted(Path(folder).rglob(pattern))]


def half(items: list[Item], split: str) -> list[Item]:
    return items[split == "evaluation" :: 2]


def texts(split: str) -> Iterator[str]:
    """Passages of 200 to 400 characters, from literature and from a manual in turn."""

    def passages(parts: list[str]) -> list[str]:
        found = sorted({text for part in parts if 200 < len(text := " ".join(part.split())) < 400})
        return half(list(np.random.default_rng(0).permutation(found)), split)

    literature = debian_files("fortunes-min", "literature")[0].decode().split("\n%\n")
    manual = [part for page in topics.values() for part in page.split("\n\n") if re.match(r"[A-Z][a-z]+ ", part)]
    return cycle(str(text) for pair in zip(passages(literature), passages(manual)) for text in pair)


def sentences(model: Path, split: str, repo: str) -> Iterator[Feed]:
    names = [i.name for i in ort.InferenceSession(model).get_inputs()]
    for encoded in map(partial(AutoTokenizer.from_pretrained(repo), return_tensors="np"), texts(split)):
        feed = {name: encoded[name].astype("i8") for name in names if name in encoded}
        if "decoder_input_ids" in names:
            feed["decoder_input_ids"] = np.pad(feed["input_ids"][:, :23], ((0, 0), (1, 0)))
        yield feed


def generation(model: Path, split: str, repo: str) -> Iterator[Feed]:
    """A prompt with an empty cache, then its last token alone with the cache of the rest."""
    session = ort.InferenceSession(model)
    empty = {i.name: np.zeros((1, i.shape[1], 0, i.shape[3]), "f") for i in session.get_inputs()[3:]}

    def step(ids: NDArray[Any], start: int, past: Feed) -> Feed:
        positions = np.arange(ids.shape[1])[None, start:]
        return {"input_ids": ids[:, start:], "attention_mask": np.ones_like(ids), "position_ids": positions, **past}

    for encoded in map(AutoTokenizer.from_pretrained(repo), texts(split)):
        ids = np.array([encoded["input_ids"]])
        yield step(ids, 0, empty)
        yield step(ids, ids.shape[1] - 1, dict(zip(empty, session.run(None, step(ids[:, :-1], 0, empty))[1:])))


def photographs(model: Path, split: str) -> Iterator[Feed]:
    folders = (Path(skimage.__file__).parent / "data", Path(sklearn.datasets.__file__).parent / "images")
    paths = [path for name in PHOTOS[split].split() for folder in folders if (path := folder / name).exists()]
    rng = np.random.default_rng(0)
    for path in cycle(paths):
        image = Image.open(path).convert("RGB")
        side = int(min(image.size) * rng.uniform(0.6, 1))
        left, top = (int(rng.integers(size - side + 1)) for size in image.size)
        pixels = np.asarray(image.resize((224, 224), box=(left, top, left + side, top + side))) / 255
        normalized = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        yield {"pixel_values": normalized.transpose(2, 0, 1)[None].astype("f")}


def pages(model: Path, split: str, height: int, width: int) -> Iterator[Feed]:
    rng = np.random.default_rng(split == "evaluation")
    for text in texts(split):
        page = Image.new("RGB", (width, height), tuple(rng.integers(190, 256, 3)))
        size, ink = int(rng.integers(20, 32)), tuple(rng.integers(0, 70, 3))
        for row, top in enumerate(range(6, height - 30, 2 * size)):
            line = text[30 * row :][: 2 * width // size - 3]
            ImageDraw.Draw(page).text((6, top), line, ink, ImageFont.load_default(size))
        pixels = np.asarray(page) + rng.normal(0, 3, (height, width, 3))
        yield {"x": (pixels.clip(0, 255) / 127.5 - 1).transpose(2, 0, 1)[None].astype("f")}


def speech(model: Path, split: str) -> Iterator[Feed]:
    extract = WhisperFeatureExtractor.from_pretrained("openai/whisper-tiny")
    for data in half(debian_files("pocketsphinx-testdata", "*.wav"), split):
        yield dict(extract(np.frombuffer(data[44:], "<i2") / 32768, sampling_rate=16000, return_tensors="np"))


def files(model: Path, split: str) -> Iterator[Feed]:
    library = Path(sysconfig.get_path("stdlib"))
    found = (sorted(library.rglob(f"*.{suffix}")) for suffix in ("py", "txt", "so", "png"))
    kinds = [[path for path in paths if path.stat().st_size > 2048][:40] for paths in found]
    for path in (path for row in half(list(zip(*kinds)), split) for path in row):
        data = path.read_bytes()
        yield {"bytes": np.array([list(data[:1024] + data[-1024:])], np.int32)}


SOURCES: dict[str, Source] = {
    "minilm": partial(sentences, repo="Xenova/all-MiniLM-L6-v2"),
    "distilbert_dynamo_op23": partial(sentences, repo="distilbert/distilbert-base-uncased"),
    "flan_t5_ts": partial(sentences, repo="google/flan-t5-small"),
    "smollm2_kv_dynamo_raw": partial(generation, repo="HuggingFaceTB/SmolLM2-135M-Instruct"),
    "whisper_encoder_ts_functions": speech,
    "resnet50_dynamo_raw": photographs,
    "ocr_det": partial(pages, height=320, width=480),
    "magika": files,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    if unknown := set(args.names) - set(SOURCES):
        parser.error(f"there are no samples for {', '.join(sorted(unknown))}; there are for {', '.join(SOURCES)}")
    for name in args.names or SOURCES:
        for split, count in COUNTS.items():
            (folder := args.folder / f"{name}.{split}").mkdir(exist_ok=True)
            for number, feed in enumerate(islice(SOURCES[name](args.folder / f"{name}.onnx", split), count)):
                np.savez(folder / f"{number:02}.npz", allow_pickle=False, **feed)
            print(f"{folder.name}: {len(list(folder.iterdir()))} samples", flush=True)


if __name__ == "__main__":
    main()
