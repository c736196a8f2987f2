"""Realistic inputs: text, photographs, printed pages and a voice."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_sample_images
from transformers import AutoTokenizer

Feed = dict[str, NDArray[Any]]

TEXTS = (
    [
        "translate English to German: The house is wonderful and the garden is in bloom.",
        "summarize: The committee met on Tuesday and approved the new budget.",
    ],
    [
        "Answer the following question step by step. A train leaves at 9:15 and travels "
        "240 km at 80 km/h, stopping twice for ten minutes. When does it arrive?",
        "What is the capital of France?",
        "Is this review positive or negative? The battery died after two days, sadly.",
    ],
)
REPLIES = (
    ["Das Haus ist wunderbar und der Garten blüht.", "The budget was approved."],
    ["The trip takes three hours and twenty minutes, so it arrives at 12:35.", "Paris", "no"],
)
PROSE = (
    "The history of computing is longer than the history of computing hardware and includes "
    "methods intended for pen and paper or for chalk and slate, with or without the aid of "
    "tables. Digital computing is intimately tied to the representation of numbers, but long "
    "before abstractions like the number arose, there were mathematical concepts to serve the "
    "purposes of civilization. These concepts are implicit in concrete practices."
)


def photos(batch: int, height: int, width: int) -> NDArray[np.float32]:
    """Crops of scikit-learn's two sample photographs, normalised as for ImageNet."""
    images = load_sample_images().images
    crops = [Image.fromarray(images[i % 2][:, 40 * i :]).resize((width, height)) for i in range(batch)]
    pixels = (np.stack(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), dtype=np.float32)


def printed_text(batch: int, height: int, width: int) -> NDArray[np.float32]:
    """Black text on white pages, scaled to [-1, 1]."""
    pages = []
    for i in range(batch):
        page = Image.new("RGB", (width, height), "white")
        for top in range(6, height - 30, 64):
            line = PROSE[20 * i + top // 2 :][: width // 16]
            ImageDraw.Draw(page).text((6, top), line, "black", ImageFont.load_default(28))
        pages.append(np.asarray(page) / 127.5 - 1)
    return np.ascontiguousarray(np.stack(pages).transpose(0, 3, 1, 2), dtype=np.float32)


def voice(batch: int, samples: int, rate: int = 16000) -> NDArray[np.float32]:
    """A synthetic vowel: harmonics of a gliding pitch under two formants, with some noise."""
    time = np.arange(samples) / rate
    rows = []
    for i in range(batch):
        pitch = 120 + 35 * i
        phase = 2 * np.pi * np.cumsum(pitch * (1 + 0.05 * np.sin(19 * time))) / rate
        harmonics = np.arange(1, 20)[:, None]
        gain = sum(np.exp(-(((harmonics * pitch - f) / 250) ** 2)) for f in (700, 1200))
        rows.append(0.08 * (gain * np.sin(harmonics * phase)).sum(axis=0))
    noise = np.random.default_rng(0).normal(0, 0.003, (batch, samples))
    return np.asarray(np.stack(rows) + noise, np.float32)


def tokenize(repo: str, texts: Sequence[str], *keys: str) -> Feed:
    encoded = AutoTokenizer.from_pretrained(repo)(list(texts), padding=True, return_tensors="np")
    return {key: encoded[key].astype(np.int64) for key in keys}
