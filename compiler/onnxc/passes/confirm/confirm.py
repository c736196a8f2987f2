"""confirm: run the result on its toolchain, and work round what that gets wrong, or refuse."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.passes.confirm.finding import NotRunError, command_name, find_toolchain
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.manager import Observer, run_passes
from onnxc.pipeline.pass_base import ConductingPass, Pass
from onnxc.pipeline.planning import target_of
from onnxc.target.lessons import NOTICE
from onnxc.target.loader import load_target


@dataclass(frozen=True)
class Confirm(ConductingPass):
    name = "confirm"
    reads = ("run", "toolchain_python", "learn")

    def conduct(self, compilation: Compilation, others: Sequence[Pass], observer: Observer) -> None:
        options = compilation.options
        name = target_of(others)
        description = load_target(name, compilation.registry) if name else None
        if options.learn:
            _check_replaceable(Path(options.learn))
            compilation.files.writes([Path(options.learn)])
        try:
            if options.no_run and (description or options.run):
                raise NotRunError("--no-run is given")
            observer.progress("looking for the toolchain")
            toolchain = find_toolchain(description, options)
        except NotRunError as why:
            if options.learn:
                raise UsageError(Diagnostic("no-toolchain", f"--learn needs to run the toolchain, but {why}")) from None
            run_passes(compilation, others, observer)
            where = description.name if description else command_name(options.run or "?")
            compilation.note("not-confirmed", f"the result was not run on {where}: {why}")
            return
        from onnxc.passes.confirm.builds import Builder  # many runs have no toolchain
        from onnxc.passes.confirm.session import Session

        target = (name, description) if name and description else None
        builder = Builder(compilation, others, observer, target, toolchain.backend.name)
        with closing(Session(builder, toolchain)) as session:
            session.run()


def _check_replaceable(path: Path) -> None:
    if path.suffix.lower() != ".toml" or not path.parent.is_dir():
        message = "--learn needs a name that ends in .toml, in a folder that exists"
        raise UsageError(Diagnostic("bad-output", message, str(path)))
    if path.is_file() and (text := path.read_text(errors="replace")) and not text.startswith(NOTICE):
        message = "--learn would write its target here, but did not write this file"
        raise OnnxcError(Diagnostic("would-overwrite", message, str(path), "move it, or choose another name"))
