"""The settings of a compilation. Each is a flag of `onnxc opt`, a keyword of the API and a key of a named pipeline."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeAlias

from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean
from onnxc.pipeline.quoting import with_quotes
from onnxc.pipeline.readers import (
    assignments,
    assumed,
    command,
    count,
    folders,
    intervals,
    labels,
    new_names,
    one_of,
    positive,
    several,
    shapes,
    size_list,
    sizes,
    switch,
    words,
)
from onnxc.pipeline.step_syntax import Step, chains

Names: TypeAlias = Collection[str] | None
"""Those of a model's values and dims. None before the model is read, when a text with names cannot be judged yet."""

_NAMING = {
    **dict.fromkeys(("extract_from", "extract_to", "expose", "channels_last"), (",", ",")),
    **dict.fromkeys(("input_shapes", "io_types", "input_ranges"), (",", ":")),
    **dict.fromkeys(("pins", "rename"), (",", "=")),
    **dict.fromkeys(("fixed_inputs", "dims"), ("", "=")),
}
"""The settings that name values or dims, with the signs that a name comes after and before."""


@dataclass(frozen=True, eq=False)
class Setting:
    name: str
    default: Any
    reader: Callable[[Any], Any]
    metavar: str
    help: str
    flag: str

    @property
    def is_switch(self) -> bool:
        return self.reader is switch

    @property
    def is_repeatable(self) -> bool:
        return isinstance(self.default, tuple | dict)

    @property
    def has_keys(self) -> bool:
        return "=" in self.metavar

    @property
    def spellings(self) -> list[str]:
        """How it may be written among a pass's options: as the flag first, then as the keyword."""
        return [self.flag.removeprefix("--"), self.name.replace("_", "-"), self.name]

    def read(self, given: Any, names: Names = ()) -> Any:
        try:
            if self.name not in _NAMING or isinstance(given, Mapping) or not names:
                return self.reader(given)
            after, before = _NAMING[self.name]
            return self.reader([with_quotes(text, names, after=after, before=before) for text in several(given)])
        except (ValueError, TypeError, AttributeError) as error:
            if names is None and self.name in _NAMING:
                return self.default
            raise UsageError(Diagnostic("bad-option", f"{self.name} cannot be {given!r}: {error}")) from None


def _setting(default: Any, reader: Callable[[Any], Any], metavar: str, help: str, flag: str = "") -> Any:
    """A setting with a collection as its default is repeatable."""
    about = {"default": default, "reader": reader, "metavar": metavar, "help": help} | ({"flag": flag} if flag else {})
    return field(default_factory=lambda: default, metadata=about)


@dataclass(frozen=True)
class PassDefaults:
    """Each is the default for the option of its name, in every pass that has one."""

    target: str | None = _setting(None, os.fspath, "NAME|FILE", "the toolchain that must run the result")
    precision: str | None = _setting(
        None, one_of("f32", "f16", "bf16", "int8", "int4"), "f32|f16|bf16|int8|int4", "the type to compute in"
    )
    input_shapes: Mapping[str, Sequence[int | str]] = _setting(
        {}, shapes, "NAME:1,3,224,224", "set an input's dims, where a name frees one; repeatable", "--input-shape"
    )
    pins: Mapping[str, int] = _setting({}, size_list, "NAME=SIZE,...", "pin symbolic dims by name", "--pin")
    extract_from: tuple[str, ...] = _setting((), words, "A,B", "these values become the inputs")
    extract_to: tuple[str, ...] = _setting((), words, "C,D", "these values become the outputs")
    expose: tuple[str, ...] = _setting((), words, "A,B", "these values become further outputs")
    fixed_inputs: Mapping[str, Any] = _setting(
        {}, assignments, "NAME=VALUE", "make an input a constant; repeatable", "--fix-input"
    )
    preprocess: Mapping[str, Sequence[Step]] = _setting({}, chains, "NAME:STEPS", "steps before an input; repeatable")
    postprocess: Mapping[str, Sequence[Step]] = _setting({}, chains, "NAME:STEPS", "steps after an output; repeatable")
    io_types: Mapping[str, str] = _setting(
        {}, labels, "NAME:i32", "an input's or output's type; repeatable", "--io-type"
    )
    channels_last: tuple[str, ...] = _setting((), words, "A,B", "take or give these tensors in NHWC order")
    no_zipmap: bool = _setting(False, switch, "", "give a classifier's probabilities as a tensor")
    rename: Mapping[str, str] = _setting({}, new_names, "OLD=NEW", "rename an input or output; repeatable")
    opset: int | None = _setting(None, count, "N", "the opset to adapt to (default: the model's own)")
    domain_opsets: Mapping[str, int] = _setting({}, sizes, "DOMAIN=N", "the same for another domain", "--domain-opset")
    dims: Mapping[str, int] = _setting({}, sizes, "NAME=SIZE", "the size of a symbolic dim in test runs", "--dim")
    inputs: tuple[Any, ...] = _setting((), several, "DATA", "a file or folder of inputs to verify or calibrate with")
    input_ranges: Mapping[str, tuple[float, float]] = _setting(
        {}, intervals, "NAME:LOW,HIGH", "what an input holds, for proofs and for generated inputs", "--input-range"
    )
    tolerance: float | None = _setting(None, positive, "E", "the relative error that --verify and --precision allow")
    without_ops: tuple[str, ...] = _setting((), words, "A,B", "write these ops in simpler ones")
    provider: str | None = _setting(None, str, "NAME", "fit the kernels of this provider of the installed onnxruntime")
    allow_lossy: bool = _setting(False, switch, "", "allow changes that lose precision")
    dtype: str | None = _setting(
        None, one_of("f16", "bf16"), "f16|bf16", "the narrow float type, for --passes=convert-fp16"
    )
    fp16_io: bool = _setting(False, switch, "", "give the inputs and outputs the narrow float type too")
    keep_fp32: tuple[str, ...] = _setting((), words, "A,B", "op types or node name globs to leave in float32")


@dataclass(frozen=True)
class Options(PassDefaults):
    """Those below concern the compilation as a whole."""

    ir_version: int | None = _setting(None, count, "N", "the IR version to write, where the model allows it")
    verify: bool = _setting(False, switch, "", "run the result against the original, and write it only if they agree")
    toolchain_python: str | None = _setting(None, os.fspath, "PATH", "a Python that has the target's toolchain")
    run: str | None = _setting(None, command, "COMMAND", "a command that runs models on your toolchain")
    no_run: bool = _setting(False, switch, "", "do not run the result on its toolchain")
    run_timeout: float | None = _setting(None, positive, "SECONDS", "a run on the toolchain hangs if it takes longer")
    learn: str | None = _setting(
        None, os.fspath, "FILE.toml", "write what the runs on the toolchain showed as a target"
    )
    share_weights: bool = _setting(False, switch, "", "store each distinct weight once, for all models that are given")
    external_data: bool = _setting(False, switch, "", "write the weights to OUT.data")
    inline_data: bool = _setting(False, switch, "", "write the weights into OUT itself")
    data_dirs: tuple[Path, ...] = _setting((), folders, "DIR", "a folder where external data may lie", "--data-dir")
    assume: tuple[str, ...] = _setting((), assumed, "A,B|none", "what rewrites may take for granted about the inputs")
    max_rewrites: int | None = _setting(None, count, "N", "stop after N rewrites, to find a bad one")
    disabled_rules: tuple[str, ...] = _setting((), words, "NAME", "never apply this rule; repeatable", "--disable-rule")
    werror: bool = _setting(False, switch, "", "treat warnings as errors")

    def __post_init__(self) -> None:
        if self.external_data and self.inline_data:
            raise UsageError(
                Diagnostic("bad-option", "the weights cannot be both external and inline", remedy="choose one")
            )

    @property
    def external(self) -> bool | None:
        """None leaves it to the writer."""
        return self.external_data if self.external_data or self.inline_data else None

    def given(self) -> dict[str, Any]:
        """Those that are not at their default."""
        return {name: value for name, each in SETTINGS.items() if (value := getattr(self, name)) != each.default}

    @staticmethod
    def of(keywords: Mapping[str, Any], names: Names = ()) -> Options:
        for name in keywords:
            if name not in SETTINGS:
                remedy = did_you_mean(name, SETTINGS) or f"the options are {', '.join(SETTINGS)}"
                raise UsageError(Diagnostic("unknown-option", f"there is no option '{name}'", remedy=remedy))
        given = {name: value for name, value in keywords.items() if value is not None}
        return Options(**{name: SETTINGS[name].read(value, names) for name, value in given.items()})


def _described(entry: Field[Any]) -> Setting:
    return Setting(entry.name, **{"flag": f"--{entry.name.replace('_', '-')}", **entry.metadata})


SETTINGS = {entry.name: _described(entry) for entry in fields(Options)}
