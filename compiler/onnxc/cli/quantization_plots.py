"""SVG plots of where a quantized model's error comes from, and of what it buys."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence

from onnxc.diagnostics import format_size
from onnxc.pipeline.report import QuantizedModel

_LEFT, _WIDTH, _RIGHT, _TOP, _HEIGHT, _BOTTOM = 56, 770, 134, 14, 220, 44
_END, _BASE = _LEFT + _WIDTH, _TOP + _HEIGHT
_FORM_COLOURS = 6
"""The page's style has this many."""
_MOST_TICKS = 5


def share_plot(layers: Sequence[tuple[str, str, float]]) -> str:
    """Each layer is its name and its form, both already escaped, and its share of the error."""
    forms = list(dict.fromkeys(form for _, form, _ in layers if form != "float"))
    styles = {form: f"form{index % _FORM_COLOURS}" for index, form in enumerate(forms)}
    styles |= {form: "float" for _, form, _ in layers if form == "float"}
    ticks, step = _ticks(max(share for *_, share in layers)), _WIDTH / len(layers)
    parts = [*_grid(ticks, lambda share: f"{100 * share:g}%"), _caption("layers, in graph order")]
    for index, (name, form, share) in enumerate(layers):
        width, height = min(0.8 * step, 40), max(_HEIGHT * share / ticks[-1], 2)
        left = _LEFT + (index + 0.5) * step - width / 2
        box = f'x="{left:.2f}" y="{_BASE - height:.1f}" width="{width:.2f}" height="{height:.1f}"'
        parts.append(f'<rect class="{styles[form]}" {box}><title>{name}: {form}, {share:.1%}</title></rect>')
    for index, (form, style) in enumerate(styles.items()):
        top = _TOP + 18 * index
        parts.append(f'<rect class="{style}" x="{_END + 10}" y="{top}" width="10" height="10"/>')
        parts.append(f'<text x="{_END + 25}" y="{top + 9}">{form}</text>')
    return _svg("Each layer's share of the error", parts)


def trade_plot(tried: Sequence[QuantizedModel], tolerance: float) -> str:
    errors = _ticks(max(tolerance, *(each.error for each in tried)))
    sizes = _ticks(max(each.weight_bytes for each in tried))
    parts = [*_grid(errors, "{:g}".format), _caption("size of the weights")]
    for size in sizes:
        x = _LEFT + _WIDTH * size / sizes[-1]
        parts.append(f'<text x="{x:.1f}" y="{_BASE + 18}" text-anchor="middle">{format_size(round(size))}</text>')
    limit = _y(tolerance, errors)
    parts.append(f'<line class="limit" x1="{_LEFT}" x2="{_END}" y1="{limit}" y2="{limit}"/>')
    parts.append(f'<text x="{_END + 10}" y="{limit + 4}">tolerance</text>')
    for each in sorted(tried, key=lambda each: each.is_chosen):
        x, y = round(_LEFT + _WIDTH * each.weight_bytes / sizes[-1], 1), _y(each.error, errors)
        title = f"<title>{format_size(each.weight_bytes)}, error {each.error:.3g}</title>"
        style, radius = ("fits", 7) if each.is_chosen else ("float", 4)
        parts.append(f'<circle class="{style}" cx="{x}" cy="{y}" r="{radius}">{title}</circle>')
        parts += [f'<text x="{x + 11}" y="{y + 4}">chosen</text>'] * each.is_chosen
    return _svg("Error against size", parts)


def _ticks(highest: float) -> list[float]:
    """Round numbers from 0 to at least this one."""
    least = (highest or 1) / _MOST_TICKS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return [index * step for index in range(max(math.ceil(highest / step - 1e-9), 1) + 1)]


def _y(value: float, ticks: Sequence[float]) -> float:
    return round(_BASE - _HEIGHT * value / ticks[-1], 1)


def _grid(ticks: Sequence[float], label: Callable[[float], str]) -> Iterator[str]:
    for tick in ticks:
        y = _y(tick, ticks)
        yield f'<line class="grid" x1="{_LEFT}" x2="{_END}" y1="{y}" y2="{y}"/>'
        yield f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">{label(tick)}</text>'


def _caption(text: str) -> str:
    return f'<text x="{_LEFT + _WIDTH // 2}" y="{_BASE + _BOTTOM - 6}" text-anchor="middle">{text}</text>'


def _svg(label: str, parts: Sequence[str]) -> str:
    return (
        f'<svg viewBox="0 0 {_END + _RIGHT} {_BASE + _BOTTOM}" role="img" aria-label="{label}">{"".join(parts)}</svg>'
    )
