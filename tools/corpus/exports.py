"""Pretrained PyTorch models, exported as users do. Each function writes one, and returns two sets of inputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageClassification,
    AutoModelForSeq2SeqLM,
    AutoModelForTextEncoding,
    AutoTokenizer,
    DynamicCache,
    WhisperFeatureExtractor,
    WhisperModel,
)

from tools.corpus.inputs import PROSE, REPLIES, TEXTS, Feed, photos, tokenize, voice

Axes = Mapping[str, Mapping[int, str]]
TORCHSCRIPT: dict[str, Any] = {"dynamo": False, "opset_version": 17}
DYNAMO_RAW: dict[str, Any] = {"dynamo": True, "optimize": False, "opset_version": 18}


def export(
    path: Path,
    model: Any,
    forward: Callable[..., Any],
    feed: Feed,
    axes: Axes,
    outputs: Sequence[str],
    *,
    dynamo: bool,
    **options: Any,
) -> None:
    """Export forward(*feed.values()), which calls model, with the given dynamic axes."""

    class Wrapper(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *args: torch.Tensor) -> Any:
            return forward(*args)

    if dynamo:
        options["dynamic_shapes"] = (tuple(dict(axes[name]) for name in feed),)
        options["verbose"] = False
    else:
        options["dynamic_axes"] = axes
    with torch.no_grad():
        torch.onnx.export(
            Wrapper().eval(),
            tuple(torch.from_numpy(value) for value in feed.values()),
            str(path),
            input_names=list(feed),
            output_names=list(outputs),
            dynamo=dynamo,
            external_data=False,
            **options,
        )


def vision(path: Path, repo: str, sizes: Sequence[tuple[int, int, int]], **options: Any) -> list[Feed]:
    classifier = "resnet" in repo
    model = (AutoModelForImageClassification if classifier else AutoModel).from_pretrained(repo)
    feeds: list[Feed] = [{"pixel_values": photos(*size)} for size in sizes]
    axes = {"pixel_values": {0: "batch", 2: "height", 3: "width"}}
    output = "logits" if classifier else "last_hidden_state"
    export(path, model, lambda x: model(x)[output], feeds[0], axes, [output], **options)
    return feeds


def text_encoder(path: Path, repo: str, **options: Any) -> list[Feed]:
    model = AutoModelForTextEncoding.from_pretrained(repo)
    feeds = [tokenize(repo, texts, "input_ids", "attention_mask") for texts in TEXTS]
    axes = {name: {0: "batch", 1: "seq"} for name in feeds[0]}

    def forward(ids: Any, mask: Any) -> Any:
        return model(input_ids=ids, attention_mask=mask).last_hidden_state

    export(path, model, forward, feeds[0], axes, ["last_hidden_state"], **options)
    return feeds


def seq2seq(path: Path, repo: str, **options: Any) -> list[Feed]:
    """Encoder and teacher-forced decoder in one graph."""
    model = AutoModelForSeq2SeqLM.from_pretrained(repo)
    feeds = [tokenize(repo, texts, "input_ids", "attention_mask") for texts in TEXTS]
    for feed, replies in zip(feeds, REPLIES):
        reply = tokenize(repo, replies, "input_ids")["input_ids"]
        feed["decoder_input_ids"] = np.pad(reply[:, :-1], ((0, 0), (1, 0)))
    axes = {name: {0: "batch", 1: "target" if "decoder" in name else "seq"} for name in feeds[0]}

    def forward(ids: Any, mask: Any, reply: Any) -> Any:
        return model(ids, attention_mask=mask, decoder_input_ids=reply, use_cache=False).logits

    export(path, model, forward, feeds[0], axes, ["logits"], **options)
    return feeds


def decoder_with_cache(path: Path, repo: str, **options: Any) -> list[Feed]:
    """A causal decoder. The caches in the inputs come from running it on a real prefix."""
    model = AutoModelForCausalLM.from_pretrained(repo, dtype=torch.float32)
    tokens = AutoTokenizer.from_pretrained(repo)(PROSE)["input_ids"]
    slots = [f"{i}.{kind}" for i in range(model.config.num_hidden_layers) for kind in "kv"]

    def flatten(cache: Any) -> list[Any]:
        return [tensor for layer in cache.layers for tensor in (layer.keys, layer.values)]

    def forward(ids: Any, mask: Any, positions: Any, *past: Any) -> Any:
        cache = DynamicCache()
        for i in range(0, len(past), 2):
            cache.update(past[i][:, :, :0], past[i + 1][:, :, :0], i // 2)
            cache.layers[-1].keys, cache.layers[-1].values = past[i : i + 2]
        out = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return out.logits, *flatten(out.past_key_values)

    feeds = []
    for batch, past, new in ((2, 7, 5), (3, 19, 1)):
        ids = np.array(tokens[: batch * (past + new)], np.int64).reshape(batch, -1)
        with torch.no_grad():
            cache = model(torch.from_numpy(ids[:, :past]), use_cache=True).past_key_values
        feed = {
            "input_ids": ids[:, past:].copy(),
            "attention_mask": np.ones_like(ids),
            "position_ids": np.tile(np.arange(past, past + new, dtype=np.int64), (batch, 1)),
        }
        feed |= {f"past.{s}": t.contiguous().numpy() for s, t in zip(slots, flatten(cache))}
        feeds.append(feed)
    axes = {f"past.{slot}": {0: "batch", 2: "past"} for slot in slots}
    axes |= {name: {0: "batch", 1: "seq"} for name in ("input_ids", "position_ids")}
    axes["attention_mask"] = {0: "batch", 1: "total"}
    outputs = ["logits", *(f"present.{slot}" for slot in slots)]
    export(path, model, forward, feeds[0], axes, outputs, **options)
    return feeds


def whisper_encoder(path: Path, **options: Any) -> list[Feed]:
    """Exported with each encoder layer as a model-local function."""
    repo = "openai/whisper-tiny"
    model = WhisperModel.from_pretrained(repo).encoder
    extract = WhisperFeatureExtractor.from_pretrained(repo)
    feeds = [dict(extract(list(voice(batch, 48000)), sampling_rate=16000, return_tensors="np")) for batch in (1, 2)]

    def forward(features: Any) -> Any:
        # Not model(features): the function export cannot record that module's attributes.
        hidden = gelu(model.conv2(gelu(model.conv1(features)))).permute(0, 2, 1)
        hidden = hidden + model.embed_positions.weight
        for layer in model.layers:
            hidden = layer(hidden, None)
        return model.layer_norm(hidden)

    options["export_modules_as_functions"] = {type(model.layers[0])}
    axes = {"input_features": {0: "batch"}}
    export(path, model, forward, feeds[0], axes, ["last_hidden_state"], **options)
    return feeds
