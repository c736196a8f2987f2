"""An SVG plot of measured magnitudes against float16's limits."""

from __future__ import annotations

import math
from collections.abc import Sequence

FLOAT16_MAX = 65504.0
_LIMITS = ((FLOAT16_MAX, "maximum"), (2.0**-14, "smallest normal"), (2.0**-24, "smallest"))
_LOWEST, _HIGHEST = -12, 12
"""Powers of ten. Bars that reach further are cut there."""
_LEFT, _WIDTH, _RIGHT, _TOP, _HEIGHT = 50, 770, 140, 10, 340


def range_plot(values: Sequence[tuple[str, float, float]]) -> str:
    """Each value is its name, already escaped, and its mean and largest magnitude."""
    end, step = _LEFT + _WIDTH, _WIDTH / len(values)
    parts = []
    for power in range(_LOWEST, _HIGHEST + 1, 4):
        y = _y(10.0**power)
        parts.append(f'<line class="grid" x1="{_LEFT}" x2="{end}" y1="{y}" y2="{y}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y + 4}" text-anchor="end">1e{power}</text>')
    # Those that overflow come last, so that thin ones are not painted over.
    for index, (name, low, high) in sorted(enumerate(values), key=lambda entry: not entry[1][2] <= FLOAT16_MAX):
        fits, top = high <= FLOAT16_MAX, _y(high)
        width, height = max(min(0.8 * step, 24), 0.4 if fits else 1), max(_y(min(low, high)) - top, 2)
        box = f'x="{_LEFT + (index + 0.5) * step - width / 2:.2f}" y="{top}" width="{width:.2f}" height="{height:.1f}"'
        parts.append(
            f'<rect class="{"fits" if fits else "over"}" {box}><title>{name}: {low:.3g} to {high:.3g}</title></rect>'
        )
    for limit, label in _LIMITS:
        parts.append(f'<line class="limit" x1="{_LEFT}" x2="{end}" y1="{_y(limit)}" y2="{_y(limit)}"/>')
        parts.append(f'<text x="{end + 6}" y="{_y(limit) + 4}">f16 {label}</text>')
    view = f"0 0 {end + _RIGHT} {2 * _TOP + _HEIGHT}"
    return f'<svg viewBox="{view}" role="img" aria-label="Value ranges on a log scale">{"".join(parts)}</svg>'


def _y(magnitude: float) -> float:
    power = _HIGHEST if math.isnan(magnitude) else min(math.log10(max(magnitude, 10.0**_LOWEST)), _HIGHEST)
    return round(_TOP + _HEIGHT * (_HIGHEST - power) / (_HIGHEST - _LOWEST), 1)
