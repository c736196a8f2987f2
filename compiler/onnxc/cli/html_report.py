"""A report as one self-contained page. All that comes from the model is escaped, and the page runs no script."""

from __future__ import annotations

import html
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from string import Template

from onnxc.cli.console import printable
from onnxc.cli.quantization_plots import share_plot, trade_plot
from onnxc.cli.range_plot import FLOAT16_MAX, range_plot
from onnxc.cli.tables import op_counts
from onnxc.diagnostics import format_size
from onnxc.pipeline.report import Report
from onnxc.runtime.judge.fidelity import shown

_MOST_ROWS = 500


def format_html(report: Report, title: str) -> str:
    page = Template(files("onnxc.cli").joinpath("report.html").read_text())
    has_failed = any(diagnostic.is_error for diagnostic in report.diagnostics)
    overview = (_failure, _diagnostics) if has_failed else (_summary, _diagnostics, _quantization, _ops)
    sections = (*overview, _changes, _ranges, _kept_wide)
    return page.substitute(title=_text(title), body="\n".join(part for make in sections for part in make(report)))


def _text(thing: object) -> str:
    return html.escape(printable(str(thing)))


def _table(heads: Sequence[str], rows: Sequence[Sequence[object]], numeric: Iterable[int] = ()) -> str:
    numeric = set(numeric)

    def line(tag: str, cells: Sequence[object]) -> str:
        opened = (f'<{tag} class="number">' if i in numeric else f"<{tag}>" for i in range(len(cells)))
        return f"<tr>{''.join(f'{start}{_text(cell)}</{tag}>' for start, cell in zip(opened, cells))}</tr>"

    lines = [line("th", heads), *(line("td", row) for row in rows[:_MOST_ROWS])]
    more = f"<p>And {len(rows) - _MOST_ROWS:,} more; a JSON report lists them all.</p>" * (len(rows) > _MOST_ROWS)
    return f"<table>{''.join(lines)}</table>{more}"


def _folded(summary: str, content: str) -> str:
    return f"<details><summary>{_text(summary)}</summary>{content}</details>"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _opsets(opsets: Mapping[str, int]) -> str:
    return ", ".join(f"{domain or 'ai.onnx'} {version}" for domain, version in opsets.items())


def _failure(report: Report) -> Iterator[str]:
    yield "<p><strong>The build failed.</strong> The changes are those of the passes that finished.</p>"


def _summary(report: Report) -> Iterator[str]:
    rows = [
        ("Opsets", _opsets(report.opsets_before), _opsets(report.opsets_after)),
        ("Nodes", f"{sum(report.ops_before.values()):,}", f"{sum(report.ops_after.values()):,}"),
        ("Size", format_size(report.size_before), format_size(report.size_after)),
    ]
    yield _table(("", "Before", "After"), rows, (1, 2))


def _diagnostics(report: Report) -> Iterator[str]:
    if found := [diagnostic for diagnostic in report.diagnostics if diagnostic.code != "repaired"]:
        yield "<h2>Messages</h2>"
        rows = [(d.severity, d.code, d.message, d.path, d.remedy) for d in found]
        yield _table(("Kind", "Code", "Message", "Where", "Remedy"), rows)


def _quantization(report: Report) -> Iterator[str]:
    if not (found := report.quantization):
        return
    rows = [
        ("Weights", f"{format_size(found.bytes_before)} to {format_size(found.bytes_after)}"),
        (f"Error on {found.judged_on}", f"{found.error:.2g} of {found.tolerance:g} allowed"),
        *((kind.capitalize(), shown(kind, value)) for kind, value in found.figures.items()),
        ("Left in float32", f"{_count(len(report.kept_wide), 'node')}, listed below" if report.kept_wide else "none"),
    ]
    yield "<h2>Quantization</h2>" + _table(("Precision", found.precision), rows)
    if found.layers:
        yield "<h3>Each layer's share of the error</h3>"
        yield "<p>Estimated from runs with single layers quantized. Layers with one input or weight share a bar.</p>"
        yield share_plot([(_text(layer.path), _text(layer.form), layer.share) for layer in found.layers])
        ranked = sorted(found.layers, key=lambda layer: -layer.share)
        layers = [(layer.path, layer.form, f"{layer.weights:,}", f"{layer.share:.1%}") for layer in ranked]
        yield _folded("The layers, by share", _table(("Layer", "Form", "Weights", "Share"), layers, (2, 3)))
    if found.tried:
        yield "<h3>Error against size</h3>"
        yield (
            "<p>Each point is a whole model that was run, and the largest is the float one. To be chosen, it must stay"
            " under the tolerance by a margin for other data. Points of one size differ in speed.</p>"
        )
        yield trade_plot(found.tried, found.tolerance)


def _ops(report: Report) -> Iterator[str]:
    rows = [(op, old, new, f"{new - old:+}" if new != old else "") for op, old, new in op_counts(report)]
    yield "<h2>Ops</h2>" + _table(("Op", "Before", "After", "Change"), rows, (1, 2, 3))


def _changes(report: Report) -> Iterator[str]:
    yield "<h2>Changes</h2>"
    for entry in report.passes:
        tally = f"{_count(len(entry.changes), 'change')} in {entry.seconds:.2f} s"
        yield f"<h3>{_text(entry.name)} <small>{tally}</small></h3>"
        by_rule: dict[str, list[tuple[str, str]]] = {}
        for change in entry.changes:
            name = f"{change.rule} (changes results)" if change.kind == "repair" else change.rule
            by_rule.setdefault(name, []).append((change.path, change.detail))
        for name, rows in sorted(by_rule.items(), key=lambda item: -len(item[1])):
            yield _folded(f"{name}: {len(rows):,}", _table(("Where", "What"), rows))


def _ranges(report: Report) -> Iterator[str]:
    if not report.ranges:
        return
    past = [
        (name, f"{high:.3g}") for name, (_, high) in report.ranges.items() if high > FLOAT16_MAX or math.isnan(high)
    ]
    yield "<h2>Value ranges</h2>"
    yield (
        f"<p>{_count(len(report.ranges), 'value')}, in graph order. Each bar runs from the mean magnitude"
        f" to the largest. Those that pass float16's maximum are red.</p>"
    )
    yield range_plot([(_text(name), *span) for name, span in report.ranges.items()])
    if past:
        yield _folded(f"Past the maximum: {len(past):,}", _table(("Value", "Largest magnitude"), past, (1,)))


def _kept_wide(report: Report) -> Iterator[str]:
    if report.kept_wide:
        yield "<h2>Left in float32</h2>"
        yield _folded(_count(len(report.kept_wide), "node"), _table(("Node", "Reason"), [*report.kept_wide.items()]))
