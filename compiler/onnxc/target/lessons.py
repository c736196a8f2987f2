"""What runs on a toolchain have taught, as a target file that extends another."""

from __future__ import annotations

from dataclasses import asdict, dataclass, fields
from typing import Any

import tomli_w

from onnxc.target.target_file import FORMAT
from onnxc.target.workaround import Workaround

NOTICE = "# Written by `onnxc opt --learn`. To add to it, write a file that extends it.\n"


@dataclass(frozen=True)
class Lessons:
    opset: tuple[int, ...] = ()
    """The lowest and the highest that load."""
    ir_version: int | None = None
    disabled_rules: tuple[str, ...] = ()
    """Rewrites whose results it gets wrong, and conditions that need not be met."""
    ops: tuple[str, ...] = ()
    """Those that it runs, though its target does not say so."""
    workarounds: tuple[Workaround, ...] = ()
    computes_in: str = ""
    """A narrower float type than its target says."""
    tolerance_share: float = 0.0

    def __bool__(self) -> bool:
        return any(getattr(self, each.name) for each in fields(self))

    def __add__(self, more: Lessons) -> Lessons:
        return Lessons(
            more.opset or self.opset,
            more.ir_version or self.ir_version,
            tuple(dict.fromkeys([*self.disabled_rules, *more.disabled_rules])),
            tuple(dict.fromkeys([*self.ops, *more.ops])),
            (*self.workarounds, *more.workarounds),
            more.computes_in or self.computes_in,
            more.tolerance_share or self.tolerance_share,
        )

    def text(self, base: str | None, release: str) -> str:
        """`base` is the target to extend, and `release` what was run."""
        keys: dict[str, Any] = {"format": FORMAT, "extends": base, "measured_on": release, "opset": self.opset}
        keys |= {"ir_version": self.ir_version, "computes_in": self.computes_in, "disabled_rules": self.disabled_rules}
        keys |= {"tolerance_share": self.tolerance_share, "ops": dict.fromkeys(self.ops, True)}
        entries = ({key: v for key, v in asdict(each).items() if v is not None} for each in self.workarounds)
        tables = [f"\n[[workarounds]]\n{tomli_w.dumps(entry)}" for entry in entries]
        return NOTICE + tomli_w.dumps({key: value for key, value in keys.items() if value}) + "".join(tables)
