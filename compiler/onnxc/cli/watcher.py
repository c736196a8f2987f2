"""Shows a compilation as it goes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from onnxc.cli import console
from onnxc.ir.printer import format_model
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.manager import Observer


@dataclass
class Watcher(Observer):
    print_ir_after: Sequence[str]
    quiet: bool

    def progress(self, text: str) -> None:
        if not self.quiet:
            console.progress(text)

    def after_pass(self, name: str, compilation: Compilation) -> None:
        if name in self.print_ir_after or "all" in self.print_ir_after:
            compilation.infer()
            console.say(f"# after {name}\n{format_model(compilation.model)}")
