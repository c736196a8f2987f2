"""Summaries of a report, as text."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from onnxc.diagnostics import format_size, one_line

if TYPE_CHECKING:
    from onnxc.pipeline.report import Report


def op_counts(report: Report) -> Iterator[tuple[str, int, int]]:
    """Each op with its count before and after, the most changed first."""
    before, after = report.ops_before, report.ops_after
    for op in sorted({*before, *after}, key=lambda op: (-abs(before.get(op, 0) - after.get(op, 0)), op)):
        yield op, before.get(op, 0), after.get(op, 0)


def before_and_after(report: Report) -> str:
    rows = [("", "before", "after")]
    rows += [(op, str(before), str(after)) for op, before, after in op_counts(report) if before != after]
    rows.append(("all nodes", str(sum(report.ops_before.values())), str(sum(report.ops_after.values()))))
    rows.append(("size", format_size(report.size_before), format_size(report.size_after)))
    return aligned(rows)


def timings(report: Report, total: float) -> str:
    rows = [("", "seconds", "changes")]
    rows += [(entry.name, f"{entry.seconds:.3f}", str(len(entry.changes))) for entry in report.passes]
    rest = total - sum(entry.seconds for entry in report.passes)
    return aligned([*rows, ("read, verify, write", f"{rest:.3f}", ""), ("total", f"{total:.3f}", "")])


def aligned(rows: Iterable[Iterable[str]], justify: Callable[[str, int], str] = str.rjust) -> str:
    """The first column is set left, and the others by `justify`. Names come from models, so they are escaped."""
    cells = [list(map(one_line, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells))
    return "\n".join("  ".join([row[0].ljust(first), *map(justify, row[1:], widths)]).rstrip() for row in cells)
