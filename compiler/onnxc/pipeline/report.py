"""What a compilation did, and its JSON form. docs/builds.md gives the format."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from onnxc.ir import Diagnostic, Model, OnnxcError, Severity
from onnxc.rewrite.rewriter import Change
from onnxc.rewrite.rule import Kind

FORMAT = 1
_PLAIN_FIELDS = ("opsets_before", "opsets_after", "ops_before", "ops_after", "size_before", "size_after", "kept_wide")


@dataclass
class PassReport:
    name: str
    seconds: float
    changes: list[Change]


@dataclass
class QuantizedLayer:
    path: str
    form: str
    weights: int
    share: float
    """Of the variance of the error."""


@dataclass
class QuantizedModel:
    """A set of choices that was run."""

    error: float
    weight_bytes: int
    is_chosen: bool


@dataclass
class QuantizationReport:
    precision: str
    tolerance: float
    error: float = 0.0
    judged_on: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    """Of the first output, such as its cosine similarity."""
    layers: list[QuantizedLayer] = field(default_factory=list)
    tried: list[QuantizedModel] = field(default_factory=list)
    bytes_before: int = 0
    bytes_after: int = 0
    """Of the weights."""


@dataclass
class Report:
    passes: list[PassReport] = field(default_factory=list)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """Warnings, and a note for each change of results that was made on purpose."""
    opsets_before: dict[str, int] = field(default_factory=dict)
    opsets_after: dict[str, int] = field(default_factory=dict)
    ops_before: dict[str, int] = field(default_factory=dict)
    ops_after: dict[str, int] = field(default_factory=dict)
    size_before: int | None = None
    size_after: int | None = None
    """In bytes, with external data."""
    kept_wide: dict[str, str] = field(default_factory=dict)
    """For the path of each node that was left in float32, the reason."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each value that was measured, its mean magnitude and its largest."""
    read_files: list[Path] = field(default_factory=list, compare=False)
    """The model and its data files. They are not stored, since paths differ between machines."""
    assumptions: dict[str, list[str]] = field(default_factory=dict)
    """For each assumption that was used, the paths of the nodes whose replacements rely on it."""
    quantization: QuantizationReport | None = None

    def to_json(self) -> str:
        document: dict[str, Any] = {"format": FORMAT, **{name: getattr(self, name) for name in _PLAIN_FIELDS}}
        document["ranges"] = {name: [_number(bound) for bound in span] for name, span in self.ranges.items()}
        document["assumptions"] = self.assumptions
        document["quantization"] = self.quantization and asdict(self.quantization)
        document["diagnostics"] = [asdict(diagnostic) for diagnostic in self.diagnostics]
        document["passes"] = [asdict(entry) for entry in self.passes]
        return json.dumps(document, indent=1, allow_nan=False) + "\n"

    @staticmethod
    def from_json(text: str) -> Report:
        try:
            document = json.loads(text)
            if document["format"] > FORMAT:
                raise ValueError(f"its format is newer than {FORMAT}")
            return Report(
                [_pass_report(**entry) for entry in document["passes"]],
                [Diagnostic(**entry | {"severity": Severity(entry["severity"])}) for entry in document["diagnostics"]],
                ranges={name: (float(low), float(high)) for name, (low, high) in document["ranges"].items()},
                assumptions=document.get("assumptions", {}),
                quantization=(entry := document.get("quantization")) and _quantization_report(**entry),
                **{name: document[name] for name in _PLAIN_FIELDS},
            )
        except (ValueError, KeyError, TypeError) as error:
            message = f"this is not a report that this onnxc can read: {error}"
            raise OnnxcError(Diagnostic("bad-report", message, remedy="check the file, or upgrade onnxc")) from None


def in_model(name: str, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Says which of several models each is about."""
    return [
        found if found.path == name else replace(found, path=f"{name}: {found.path}" if found.path else name)
        for found in diagnostics
    ]


def combined(reports: Mapping[str, Report]) -> Report:
    """One report for several models, by name. Counts and sizes add up."""
    whole = Report(size_before=sum(report.size_before or 0 for report in reports.values()))
    for name, report in reports.items():
        for done in report.passes:
            changes = [replace(change, path=f"{name}: {change.path}") for change in done.changes]
            whole.passes.append(replace(done, changes=changes))
        whole.diagnostics += in_model(name, report.diagnostics)
        whole.opsets_before = dict(Counter(whole.opsets_before) | Counter(report.opsets_before))
        whole.opsets_after = dict(Counter(whole.opsets_after) | Counter(report.opsets_after))
        whole.ops_before = dict(Counter(whole.ops_before) + Counter(report.ops_before))
        whole.ops_after = dict(Counter(whole.ops_after) + Counter(report.ops_after))
        whole.kept_wide |= {f"{name}: {path}": reason for path, reason in report.kept_wide.items()}
        whole.ranges |= {f"{name}: {value}": span for value, span in report.ranges.items()}
        for assumption, paths in report.assumptions.items():
            whole.assumptions.setdefault(assumption, []).extend(f"{name}: {path}" for path in paths)
    return whole


def count_ops(model: Model) -> dict[str, int]:
    return dict(sorted(Counter([node.op.key for node in model.walk()]).items()))


def _pass_report(name: str, seconds: float, changes: list[dict[str, Any]]) -> PassReport:
    return PassReport(name, seconds, [Change(**entry | {"kind": Kind(entry["kind"])}) for entry in changes])


def _quantization_report(layers: list[Any], tried: list[Any], **others: Any) -> QuantizationReport:
    report = QuantizationReport(**others)
    report.layers, report.tried = (
        [QuantizedLayer(**each) for each in layers],
        [QuantizedModel(**each) for each in tried],
    )
    return report


def _number(bound: float) -> float | str:
    """JSON has no infinity."""
    return float(bound) if math.isfinite(bound) else str(float(bound))
