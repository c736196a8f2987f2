"""Small models of common architectures, with random weights. Their inputs have a batch of 1."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers as hf
from onnxruntime.quantization import CalibrationDataReader, quantize_static
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model
from torch import nn

from tools.corpus.exports import TORCHSCRIPT, Axes, export
from tools.corpus.inputs import Feed

Spec = tuple[nn.Module, Callable[..., Any], Feed, Axes, list[str]]
"""The module, how to call it, inputs with a batch of 2, their dynamic axes, and the outputs' names."""

DYNAMO: dict[str, Any] = {"dynamo": True}
SMALL: dict[str, Any] = {
    "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128,
    "initializer_range": 0.1,
}  # fmt: skip
BATCH = {"x": {0: "batch"}}
TEXT_AXES = {name: {0: "batch", 1: "seq"} for name in ("input_ids", "attention_mask")}


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def classifier(model: nn.Module) -> Spec:
    return model, lambda x: model(x).logits, {"x": noise(2, 3, 64, 64)}, BATCH, ["logits"]


def text(model: nn.Module, output: str, **options: Any) -> Spec:
    mask = np.ones((2, 12), np.int64)
    mask[0, 9:] = 0
    feed = {"input_ids": np.random.default_rng(0).integers(3, 500, (2, 12)), "attention_mask": mask}
    return model, lambda ids, mask: model(ids, attention_mask=mask, **options)[output], feed, TEXT_AXES, [output]


def vit() -> Spec:
    return classifier(hf.ViTForImageClassification(hf.ViTConfig(image_size=64, num_labels=10, **SMALL)))


def convnext() -> Spec:
    config = hf.ConvNextV2Config(hidden_sizes=[16, 32, 48, 64], depths=[1] * 4, num_labels=10, initializer_range=0.1)
    return classifier(hf.ConvNextV2ForImageClassification(config))


def bert() -> Spec:
    return text(hf.BertModel(hf.BertConfig(vocab_size=500, **SMALL)), "last_hidden_state")


def llama() -> Spec:
    config = hf.LlamaConfig(vocab_size=500, num_key_value_heads=2, **SMALL)
    return text(hf.LlamaForCausalLM(config), "logits", use_cache=False)


def detr() -> Spec:
    backbone = hf.ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 32, 48, 64], depths=[1] * 4, out_features=["stage4"]
    )
    model = hf.DetrForObjectDetection(hf.DetrConfig(
        backbone_config=backbone, d_model=64, encoder_layers=1, decoder_layers=2, encoder_ffn_dim=64,
        decoder_ffn_dim=64, encoder_attention_heads=4, decoder_attention_heads=4, num_queries=10, init_std=0.1,
    ))  # fmt: skip
    return model, lambda x: model(x)[:2], {"x": noise(2, 3, 128, 128)}, BATCH, ["logits", "boxes"]


def lstm() -> Spec:
    model = nn.ModuleList([nn.LSTM(16, 32, 2, batch_first=True, bidirectional=True), nn.Linear(64, 10)])
    return model, lambda x: model[1](model[0](x)[0]).log_softmax(-1), {"x": noise(2, 12, 16)}, BATCH, ["y"]


def block(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class Detector(nn.Module):  # type: ignore[misc]
    """Split blocks, a pooling pyramid, two scales, and boxes decoded on a grid that follows the image's size."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(block(3, 16, 3, 2), block(16, 32, 3, 2), block(32, 32, 3, 2))
        self.inner, self.join, self.down = block(16, 16, 3), block(48, 32), block(32, 32, 3, 2)
        self.pyramid, self.up = block(96, 32), block(64, 32, 3)
        self.heads = nn.ModuleList(nn.Conv2d(32, 69, 1) for _ in range(2))
        self.expectation = nn.Conv2d(16, 1, 1, bias=False)

    def forward(self, x: Any) -> Any:
        pool = partial(nn.functional.max_pool2d, kernel_size=5, stride=1, padding=2)
        left, right = self.stem(x).chunk(2, 1)
        fine = self.join(torch.cat([left, right, right + self.inner(right)], 1))
        coarse = self.down(fine)
        coarse = self.pyramid(torch.cat([coarse, pool(coarse), pool(pool(coarse))], 1))
        fine = self.up(torch.cat([nn.functional.interpolate(coarse, scale_factor=2.0), fine], 1))
        maps, batch = [head(level) for head, level in zip(self.heads, (fine, coarse))], x.shape[0]
        grids = [torch.meshgrid(*(torch.arange(n) + 0.5 for n in m.shape[2:]), indexing="ij") for m in maps]
        centres = torch.cat([torch.stack(grid[::-1], -1).view(-1, 2) for grid in grids]).T[None]
        bins, classes = torch.cat([m.view(batch, 69, -1) for m in maps], 2).split((64, 5), 1)
        sides = self.expectation(bins.view(batch, 4, 16, -1).transpose(2, 1).softmax(1)).view(batch, 4, -1)
        return torch.cat((centres - sides[:, :2], centres + sides[:, 2:], classes.sigmoid()), 1)


def detector() -> Spec:
    model = Detector()
    return model, model, {"x": noise(2, 3, 64, 64)}, {"x": {0: "batch", 2: "height", 3: "width"}}, ["y"]


def exported(path: Path, spec: Callable[[], Spec], then: Any = None, **options: Any) -> list[Feed]:
    torch.manual_seed(0)
    model, forward, feed, axes, outputs = spec()
    for weight in model.parameters():  # so that no scale is 1 and no bias 0
        if weight.ndim == 1:
            weight.data += 0.1 * torch.randn_like(weight)
    export(path, model, forward, feed, axes, outputs, **options)
    single = {name: value[:1] for name, value in feed.items()}
    if then:
        then(path, single)
    return [single]


def to_qdq(path: Path, feed: Feed) -> None:
    class Reader(CalibrationDataReader):  # type: ignore[misc]
        feeds = iter([feed])

        def get_next(self) -> Feed | None:
            return next(self.feeds, None)

    quantize_static(path, path, Reader(), per_channel=True, op_types_to_quantize=["Conv"])


def to_int4(path: Path, feed: Feed) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(path), block_size=32)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def to_contrib_ops(path: Path, feed: Feed) -> None:
    optimize_model(str(path), "bert", 4, 64, opt_level=0).save_model_to_file(str(path))


MODELS: dict[str, Callable[[Path], list[Feed]]] = {
    "vit": partial(exported, spec=vit, **DYNAMO),
    "convnext": partial(exported, spec=convnext, **DYNAMO),
    "llama_op23": partial(exported, spec=llama, opset_version=23, **DYNAMO),
    "bert_ts": partial(exported, spec=bert, **TORCHSCRIPT),
    "detr_ts": partial(exported, spec=detr, **TORCHSCRIPT),
    "lstm_ts": partial(exported, spec=lstm, **TORCHSCRIPT),
    "detector_ts": partial(exported, spec=detector, **TORCHSCRIPT),
    "detector_qdq": partial(exported, spec=detector, then=to_qdq, **TORCHSCRIPT),
    "bert_int4": partial(exported, spec=bert, then=to_int4, **TORCHSCRIPT),
    "bert_contrib": partial(exported, spec=bert, then=to_contrib_ops, **TORCHSCRIPT),
}
