"""Summaries of a report, as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from onnxc.diagnostics import one_line

if TYPE_CHECKING:
    from onnxc.pipeline.report import Report


def format_size(size: int | None) -> str:
    if size is None:
        return "-"
    scaled, unit = next(((size / s, u) for s, u in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if size >= s), (0, ""))
    return f"{scaled:.1f} {unit}" if unit else f"{size} B"


def op_counts(report: Report) -> Iterator[tuple[str, int, int]]:
    """Each op with its count before and after, the most changed first."""
    before, after = report.ops_before, report.ops_after
    for op in sorted({*before, *after}, key=lambda op: (-abs(before.get(op, 0) - after.get(op, 0)), op)):
        yield op, before.get(op, 0), after.get(op, 0)


def before_and_after(report: Report) -> str:
    rows = [("", "before", "after")]
    rows += [(one_line(op), str(before), str(after)) for op, before, after in op_counts(report) if before != after]
    rows.append(("all nodes", str(sum(report.ops_before.values())), str(sum(report.ops_after.values()))))
    rows.append(("size", format_size(report.size_before), format_size(report.size_after)))
    return _aligned(rows)


def timings(report: Report, total: float) -> str:
    rows = [("", "seconds", "changes")]
    rows += [(entry.name, f"{entry.seconds:.3f}", str(len(entry.changes))) for entry in report.passes]
    rest = total - sum(entry.seconds for entry in report.passes)
    return _aligned([*rows, ("read, verify, write", f"{rest:.3f}", ""), ("total", f"{total:.3f}", "")])


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows))
    lines = ([row[0].ljust(first), *map(str.rjust, row[1:], others)] for row in rows)
    return "\n".join("  ".join(line).rstrip() for line in lines)
