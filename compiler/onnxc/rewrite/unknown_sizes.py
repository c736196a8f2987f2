"""How messages speak of symbolic dims."""

from __future__ import annotations

from typing import Any

from onnxc.ir import Expr, dims
from onnxc.rewrite.rule import Declined


class UnknownSize(Declined):
    """A fact about dims is not known. Users are told the names that they can pin, and no formula."""

    def __init__(self, fact: str, *sizes: Any) -> None:
        """`fact` has a {} for each size."""
        self._fact, self._sizes = fact, sizes

    def __str__(self) -> str:
        items = (item for size in self._sizes for item in (size if isinstance(size, list | tuple) else [size]))
        symbolic = [dims.as_named(item) for item in items if isinstance(item, Expr)]
        names = {name for size in symbolic if isinstance(size, Expr) and size.is_resolved for name in size.symbols}
        if not names:
            return "it depends on a size that is known only at run time"
        return f"it depends on the dynamic dim{'s' * (len(names) > 1)} {', '.join(map(repr, sorted(names)))}"

    @property
    def detail(self) -> str:
        return self._fact.format(*self._sizes)


def without_formulas(data: Any) -> Any:
    """A dim, or a list of them, as a message shows it: a number, a name, or "?"."""
    if isinstance(data, list) and any(isinstance(item, Expr) for item in data):
        return f"[{', '.join(str(without_formulas(item)) for item in data)}]"
    if isinstance(data, Expr) and isinstance(named := dims.as_named(data), Expr):
        return named if named.atom and named.atom.kind == "symbol" else "?"
    return data
