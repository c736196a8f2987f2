"""Shows a compilation as it goes."""

from __future__ import annotations

import gc
from collections.abc import Sequence
from dataclasses import dataclass, field

from onnxc.cli import console
from onnxc.ir.printer import format_model
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.manager import Observer
from onnxc.pipeline.report import Report


@dataclass
class Watcher(Observer):
    print_ir_after: Sequence[str]
    quiet: bool
    report: Report = field(default_factory=Report)
    """What the compilation has done so far."""

    def before_passes(self, compilation: Compilation) -> None:
        self.report = compilation.report
        gc.freeze()  # the model and the modules stay to the end, so no collection need scan them

    def progress(self, text: str) -> None:
        if not self.quiet:
            console.progress(text)

    def after_pass(self, name: str, compilation: Compilation) -> None:
        if name in self.print_ir_after or "all" in self.print_ir_after:
            compilation.infer()
            console.say(f"# after {name}\n{format_model(compilation.model)}")
