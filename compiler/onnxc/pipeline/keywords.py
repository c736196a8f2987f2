"""The settings as the API's typed keywords. docs/passes.md says what each means."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]
_Words: TypeAlias = str | Iterable[str]
_Sizes: TypeAlias = Mapping[str, int] | _Words
_Inputs: TypeAlias = StrPath | Mapping[str, Any]
Connections: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]] | _Words


class Keywords(TypedDict, total=False):
    target: StrPath | None
    precision: Literal["f32", "f16", "bf16", "int8", "int4"] | None
    input_shapes: Mapping[str, Iterable[int | str]] | _Words | None
    pins: _Sizes | None
    extract_from: _Words | None
    extract_to: _Words | None
    expose: _Words | None
    fixed_inputs: Mapping[str, Any] | _Words | None
    preprocess: Mapping[str, _Words] | _Words | None
    postprocess: Mapping[str, _Words] | _Words | None
    io_types: Mapping[str, str] | _Words | None
    channels_last: _Words | None
    no_zipmap: bool | None
    rename: Mapping[str, str] | _Words | None
    opset: int | None
    domain_opsets: _Sizes | None
    dims: _Sizes | None
    inputs: _Inputs | Iterable[_Inputs] | None
    input_ranges: Mapping[str, tuple[float, float]] | _Words | None
    tolerance: float | None
    without_ops: _Words | None
    provider: str | None
    allow_lossy: bool | None
    dtype: Literal["f16", "bf16"] | None
    fp16_io: bool | None
    keep_fp32: _Words | None
    ir_version: int | None
    verify: bool | None
    toolchain_python: StrPath | None
    run: str | None
    no_run: bool | None
    run_timeout: float | None
    learn: StrPath | None
    share_weights: bool | None
    external_data: bool | None
    inline_data: bool | None
    data_dirs: StrPath | Iterable[StrPath] | None
    max_rewrites: int | None
    assume: _Words | None
    disabled_rules: _Words | None
    werror: bool | None
