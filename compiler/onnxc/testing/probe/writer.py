"""Writes what a probe found as the text of a target file and of its conditions."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import tomli_w

from onnxc.ir import Diagnostic, DType, OnnxcError
from onnxc.pat.formatter import format_text
from onnxc.pat.syntax import Source
from onnxc.schema import Registry
from onnxc.serde.atomic import reporting_failure, write_atomically
from onnxc.target.target_file import FORMAT
from onnxc.testing.probe.draw import COMMON_TYPES, RARE_TYPES
from onnxc.testing.probe.features import heading, names_in
from onnxc.testing.probe.findings import Finding, Limit
from onnxc.testing.probe.groups.survey import GroupFinding
from onnxc.testing.probe.judge import Verdict
from onnxc.testing.probe.probe import Measurement
from onnxc.testing.probe.reasons import reason

NOTICE = "# Written by `onnxc target probe`. To add to it, write a file that extends it.\n"
GROUP_PREFIX = "measured_together_"
_VERBS = {Verdict.WRONG: "gives wrong results", Verdict.FAILS: "fails", None: "was not seen to work"}


def check_replaceable(path: Path) -> None:
    """A probe takes the place only of an earlier probe's work."""
    for file, content in ((path, "target"), (path.with_suffix(".pat"), "conditions")):
        with reporting_failure(file):
            text = file.read_text(errors="replace") if file.is_file() else ""
        if text and not text.startswith(NOTICE):
            message = f"the probe would write its {content} here, but this file is not a probe's"
            raise OnnxcError(Diagnostic("would-overwrite", message, str(file), "move it, or choose another -o"))


def write_target(found: Measurement, release: str, path: Path, registry: Registry) -> None:
    check_replaceable(path)  # a probe takes long enough for someone to write the file meanwhile
    rules = path.with_suffix(".pat")
    write_atomically(
        rules, [conditions_text(op_conditions(found, registry), group_conditions(found, registry)).encode()]
    )
    write_atomically(path, [target_text(found, op_entries(found), release, rules.name).encode(errors="replace")])


def op_entries(found: Measurement) -> dict[str, object]:
    """An op that only ever failed is left out like one that was not tried, so that a run may still overrule that."""
    return {each.op.name: _entry(each) for each in found.findings if set(each.verdicts) - {Verdict.FAILS}}


def op_conditions(found: Measurement, registry: Registry) -> dict[str, str]:
    return {finding.op.name: _rule(finding, registry) for finding in found.findings if finding.limits}


def group_conditions(found: Measurement, registry: Registry) -> list[str]:
    return [_group_rule(finding, registry) for finding in found.groups if finding.limits]


def target_text(found: Measurement, entries: Mapping[str, object], release: str, rules: str) -> str:
    traits = found.traits
    settings = {
        "format": FORMAT,
        "measured_on": release,
        "opset": traits.opset,
        "ir_version": found.ir_version,
        "types": _types(traits.types),
        "max_rank": traits.max_rank,
        "static_shapes": traits.static_shapes,
        "private_constants": found.private_constants or None,
        "private_outputs": found.private_outputs or None,
        "other_ops": False,
        "rules": [rules],
        "ops": dict(sorted(entries.items())),
    }
    remark = (
        "# An op that is false is wrong, or fails on some data. One that is left out always failed, or was not tried.\n"
    )
    text = tomli_w.dumps({key: value for key, value in settings.items() if value is not None})
    return NOTICE + remark + text.replace("[\n    ", "[").replace(",\n    ", ", ").replace(",\n]", "]")  # a list a line


def conditions_text(of_ops: Mapping[str, str], of_groups: Iterable[str]) -> str:
    text = "\n".join([NOTICE, *(of_ops[op] for op in sorted(of_ops)), *of_groups])
    return format_text(Source("the probe's rules", text))


def _entry(finding: Finding) -> object:
    table = {name: _types(dtypes) for name, dtypes in finding.types.items()}
    first = finding.op.inputs[0].name if table else ""
    return finding.works and (table[first] if list(table) == [first] else table or True)


def _rule(finding: Finding, registry: Registry) -> str:
    op = finding.op
    names = {name for limit in finding.limits for name in names_in(limit.condition)}
    arms = "".join(_arm(op.name, limit, registry) for limit in finding.limits)
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", op.name).lower()
    return f"illegal measured_{words} {{\n{heading(op, names, registry)}{arms}}}\n"


def _group_rule(finding: GroupFinding, registry: Registry) -> str:
    group = finding.group
    arms = "".join(_arm(group.name.replace("_", " "), limit, registry, group.pattern) for limit in finding.limits)
    return f"illegal {GROUP_PREFIX}{group.name} {{\n  match {group.pattern}\n{arms}}}\n"


def _arm(subject: str, limit: Limit, registry: Registry, group: str = "") -> str:
    why = json.dumps(reason(f"{subject} {_VERBS[limit.verdict]}", limit.condition, registry, group), ensure_ascii=False)
    return f"  when {limit.condition}\n  " * bool(limit.condition) + f"  => refuse({why})\n"


def _types(dtypes: Iterable[DType]) -> list[str]:
    return [dtype.name for dtype in sorted(dtypes, key=(COMMON_TYPES + RARE_TYPES).index)]
