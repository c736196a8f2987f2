"""Builds twelve real models, or ten small ones, each with its inputs. Those that the folder has are skipped.

    python -m tools.corpus real|small FOLDER [NAME ...]

It needs torch, transformers, onnxscript, onnxruntime, pillow, scikit-learn and skl2onnx, but not onnxc. The real models
come from Hugging Face and from the wheels of magika, silero-vad and rapidocr-onnxruntime.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from tools.corpus import exports, published, small
from tools.corpus.exports import DYNAMO_RAW, TORCHSCRIPT
from tools.corpus.inputs import Feed

Builder = Callable[[Path], list[Feed]]
"""Writes a model, and returns its sets of inputs."""

REAL: dict[str, Builder] = {
    "minilm": partial(published.minilm, file="onnx/model.onnx"),
    "minilm_int8": partial(published.minilm, file="onnx/model_quantized.onnx"),
    "piper": published.piper,
    "silero_vad": published.silero_vad,
    "magika": published.magika,
    "ocr_det": partial(published.ocr, stage="det", sizes=[(1, 224, 320), (2, 160, 416)]),
    "sklearn_pipeline": published.sklearn_pipeline,
    "resnet50_dynamo_raw": partial(
        exports.vision, repo="microsoft/resnet-50", sizes=[(2, 224, 224), (1, 192, 256)], **DYNAMO_RAW
    ),
    "distilbert_dynamo_op23": partial(
        exports.text_encoder, repo="distilbert/distilbert-base-uncased", dynamo=True, opset_version=23
    ),
    "flan_t5_ts": partial(exports.seq2seq, repo="google/flan-t5-small", **TORCHSCRIPT),
    "whisper_encoder_ts_functions": partial(exports.whisper_encoder, **TORCHSCRIPT),
    "smollm2_kv_dynamo_raw": partial(
        exports.decoder_with_cache, repo="HuggingFaceTB/SmolLM2-135M-Instruct", **DYNAMO_RAW
    ),
}


def build(builder: Builder, path: Path) -> None:
    """The model is moved into place last, so that one which is there is complete."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        for suffix, feed in zip((".inputs.npz", ".inputs2.npz"), builder(draft)):
            np.savez(path.with_suffix(suffix), allow_pickle=False, **feed)
        draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=("real", "small"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    builders = REAL if args.kind == "real" else small.MODELS
    if unknown := set(args.names) - set(builders):
        parser.error(f"there is no model {', '.join(sorted(unknown))}; there are {', '.join(builders)}")
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.names or builders:
        if not (path := args.folder / f"{name}.onnx").exists():
            build(builders[name], path)
        print(path, flush=True)


if __name__ == "__main__":
    main()
