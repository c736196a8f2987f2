"""Run onnxc, and other tools beside it, as whole processes. Exits 1 if onnxc fails or misses a target.

Each figure is a median. Times are less that of `python -c "import onnx"` in the tool's own Python.
"""

from __future__ import annotations

import argparse
import compileall
import fnmatch
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from tools.benchmark import rivals
from tools.benchmark.process import TIMED_OUT, Cost, measure, median
from tools.benchmark.rows import ROWS, TARGETS, Row, real_rows

_ROOT = Path(__file__).parents[2]
_REPEAT_BELOW = 10.0
"""A run that takes more seconds than this is made only once."""
_IN_MEMORY = """
import onnx, onnxc, sys
onnx.save(onnxc.optimize(onnx.load(sys.argv[1]), sys.argv[3].removeprefix("--passes=")), sys.argv[2])
"""
_CHECK = """
import onnx, sys
if sys.argv[2] != "onnxscript-ort":  # which means to write ops that only onnxruntime has
    onnx.checker.check_model(sys.argv[1])
model = onnx.load(sys.argv[1], load_external_data=False)
print(sum(node.op_type != "Constant" for body in (model.graph, *model.functions) for node in body.node))
"""


def main() -> int:
    args = _parser().parse_args()
    known = [*ROWS, *(real_rows(args.models) if args.models else ())]
    chosen = {row: tools for row in known if (tools := _tools(row, args))}
    if not chosen:
        _parser().error(f"no such row; the rows are {', '.join(row.name for row in known)}")
    results = json.loads(args.results.read_text()) if args.results and args.results.exists() else {}
    for folder in ("compiler", "patterns"):  # as an installer does, and did for the other tools
        compileall.compile_dir(_ROOT / folder, quiet=1)
    with tempfile.TemporaryDirectory(prefix="onnxc-benchmark-") as scratch:
        for row, tools in chosen.items():
            for tool, cost, nodes in _Bench(row, Path(scratch), args).run(tools):
                results[f"{row.name} {tool}"] = {"cost": asdict(cost), "nodes": nodes}
                print(f"{row.name} {tool}: {_cell(cost, nodes)}", file=sys.stderr, flush=True)
                if args.results:
                    args.results.write_text(json.dumps(results, indent=1))
    costs = {key: Cost(**entry["cost"]) for key, entry in results.items()}
    print("| Row | Tool | CPU s | Wall s | Peak MB | Nodes left |\n|---|---|---|---|---|---|")
    for row in known:
        for tool in ("onnxc", *row.rivals):
            if (key := f"{row.name} {tool}") in costs:
                print(f"| {row.name} | {tool} | {_cell(costs[key], results[key]['nodes'])} |")
    return 0 if _judge(costs) else 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW[:TOOL]", help=f"names or globs: {', '.join(row.name for row in ROWS)}")
    add("--others", type=Path, metavar="PYTHON", help="a Python with onnxsim, onnxslim and onnxscript")
    add("--models", type=Path, metavar="DIR", help="add rows real-NAME, cuda-NAME and calibrate-NAME for each model")
    add("--results", type=Path, metavar="FILE", help="a JSON file that keeps the figures of earlier runs")
    add("--repeat", type=int, default=5, metavar="N", help="how often to make each quick run (default: 5)")
    add("--limit", type=int, default=120, metavar="S", help="stop a tool after S seconds of CPU time (default: 120)")
    return parser


def _tools(row: Row, args: argparse.Namespace) -> list[str]:
    patterns = [pattern if ":" in pattern else f"{pattern}:*" for pattern in args.rows or ["*"]]
    present = ["onnxc", *(tool for tool in row.rivals if args.others or tool == "copy")]
    return [tool for tool in present if any(fnmatch.fnmatch(f"{row.name}:{tool}", pattern) for pattern in patterns)]


class _Bench:
    def __init__(self, row: Row, scratch: Path, args: argparse.Namespace) -> None:
        self.row, self.args = row, args
        self.folder = scratch / "row"
        self.out = self.folder / "out" / "model.onnx"

    def run(self, tools: list[str]) -> Iterator[tuple[str, Cost, int | None]]:
        """The tools take turns, so that a change in the machine's load affects them alike."""
        self.folder.mkdir()
        source, nodes = self._source(), {}
        costs: dict[str, list[Cost]] = {tool: [] for tool in tools}
        imports: dict[str | Path, list[Cost]] = {}
        for _ in range(self.args.repeat):
            due = [tool for tool, done in costs.items() if not any(c.failure or c.cpu > _REPEAT_BELOW for c in done)]
            for python in {self._python(tool) for tool in due}:
                imports.setdefault(python, []).append(measure([python, "-c", "import onnx"], self.args.limit))
            for tool in due:
                cost = self._once(tool, source)
                if tool not in nodes:
                    cost, nodes[tool] = self._checked(tool, cost)
                costs[tool].append(cost)
        for tool in tools:
            cost = median(costs[tool])
            if tool != "copy":
                start = median(imports[self._python(tool)])
                cost = replace(cost, cpu=cost.cpu - start.cpu, wall=cost.wall - start.wall)
            yield tool, cost, nodes[tool]
        shutil.rmtree(self.folder)

    def _python(self, tool: str) -> str | Path:
        return sys.executable if tool == "onnxc" else self.args.others or sys.executable

    def _source(self) -> Path:
        if isinstance(self.row.model, Path):
            return self.row.model
        (kind, size), path = self.row.model, self.folder / "model.onnx"
        subprocess.run([sys.executable, "-m", "tools.benchmark.models", kind, str(size), path], cwd=_ROOT, check=True)
        return path

    def _once(self, tool: str, source: Path) -> Cost:
        shutil.rmtree(self.out.parent, ignore_errors=True)
        self.out.parent.mkdir()
        if tool != "onnxc":
            python, rules = self._python(tool), str(self.row.idle_rules or 0)
            return measure([python, rivals.__file__, tool, source, self.out, rules], self.args.limit)
        flags = list(self.row.flags)
        if self.row.in_memory:
            return measure([sys.executable, "-c", _IN_MEMORY, source, self.out, *flags], self.args.limit)
        if self.row.idle_rules is not None:
            (patterns := self.folder / "rules.pat").write_text(rivals.idle_patterns(self.row.idle_rules))
            flags.append(f"--patterns={patterns}")
        return measure([sys.executable, "-m", "onnxc", "opt", source, "-o", self.out, *flags], self.args.limit)

    def _checked(self, tool: str, cost: Cost) -> tuple[Cost, int | None]:
        """A quick run counts for nothing if its output is not a model."""
        if cost.failure:
            return cost, None
        done = subprocess.run([sys.executable, "-c", _CHECK, self.out, tool], capture_output=True, text=True)
        if done.returncode:
            return Cost(cost.cpu, cost.wall, cost.megabytes, "its output is not valid"), None
        return cost, int(done.stdout)


def _cell(cost: Cost, nodes: int | None) -> str:
    return f"{cost.cpu:.2f} | {cost.wall:.2f} | {cost.megabytes:.0f} | {cost.failure or nodes}"


def _judge(costs: dict[str, Cost]) -> bool:
    """A tool that timed out needs at least the time that it had. Any other failure gives no figure."""
    usable = {key: cost for key, cost in costs.items() if not cost.failure}
    usable |= {key: cost for key, cost in costs.items() if cost.failure == TIMED_OUT and not key.endswith(" onnxc")}
    all_well = all(key in usable for key in costs if key.endswith(" onnxc"))
    print("\n| Target | Figure | At most | Met |\n|---|---|---|---|")
    for target in TARGETS:
        try:
            figure = target.figure(usable)
        except KeyError:
            continue
        print(f"| {target.text} | {figure:.3g} | {target.most:g} | {'yes' if figure <= target.most else 'no'} |")
        all_well &= figure <= target.most
    return all_well


if __name__ == "__main__":
    sys.exit(main())
