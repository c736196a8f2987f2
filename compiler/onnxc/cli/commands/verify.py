"""Run two models and compare their outputs; on a mismatch, find the first value that differs."""

from __future__ import annotations

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from onnxc.cli import arguments, console, on_toolchain, running, tables
from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError, one_line

if TYPE_CHECKING:
    from onnxc.pipeline.options import Options
    from onnxc.runtime.runner import Runner
    from onnxc.runtime.verify.comparison import Comparison


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="A", help="the model that is taken to be right")
    parser.add_argument(
        "candidate", metavar="B", help="the model to judge; on a toolchain, A by default"
    ).required = False
    running.add_inputs(parser)
    help_ = "the relative error allowed (default: 0.001; 0.05 for float16 or int8, 0.1 for bfloat16, 0.2 for int4)"
    parser.add_argument("--tolerance", metavar="E", help=help_)
    parser.add_argument("--provider", default="cpu", metavar="cpu|cuda", help="where B runs; A always runs on CPU")
    running.add_provider_options(parser)
    parser.add_argument("--assume", metavar="A,B", help="what holds of real inputs, and so of seeded ones")
    arguments.add_dialects(parser)
    arguments.add_patterns(parser)
    on_toolchain.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    options = running.options(
        args, tolerance=args.tolerance, assume=args.assume, **(where := on_toolchain.settings(args))
    )
    if where:
        return _on_toolchain(args, options)
    if args.candidate is None:
        remedy = "name a second model, or a toolchain with --target or --run"
        raise UsageError(Diagnostic("missing-option", "there is nothing to compare A with", remedy=remedy))

    from onnxc.analysis.quantized import quantized_precision
    from onnxc.pipeline.runners import runner_of
    from onnxc.runtime.backends.base import RunError
    from onnxc.runtime.backends.ort import OnnxRuntime
    from onnxc.runtime.backends.providers import choose_providers
    from onnxc.runtime.inputs.sets import cannot_run, check_interface, judged_sets
    from onnxc.runtime.verify.as_written import compared_as_written
    from onnxc.runtime.verify.comparison import Comparison, Trial

    running.require_cuda_for(args, [args.provider])
    models = running.compilations([args.reference, args.candidate], options, args.dialect, args.patterns)
    reference, candidate = map(runner_of, models)
    check_interface(reference, candidate, args.candidate)
    if on_gpu := args.provider != "cpu":
        # TF32 alone moves a float32 model by more than the tolerance.
        on_cuda = {"use_tf32": "0"} | dict(args.provider_option)
        candidate = candidate.on(OnnxRuntime(choose_providers([args.provider])[0], on_cuda, "all"))
    if (precision := quantized_precision(models[1].model)) and not quantized_precision(models[0].model):
        return _quantized(args, options, reference, candidate, precision)
    running_now = args.reference
    try:
        sets = judged_sets(reference, running.input_request(options).suiting(reference, candidate))
        expected = Trial.of(reference, sets.all)
        running_now = args.candidate
        if not on_gpu:
            candidate.check_as_written()
        actual = (Trial.of if on_gpu else Trial.guarded)(candidate, sets.all)
        comparison = Comparison(expected, actual, options.tolerance, with_noise=True)
        written = None if comparison.failed else compared_as_written(comparison, options.tolerance)
    except RunError as error:
        raise OnnxcError(cannot_run(running_now, error, options.inputs)) from None
    comparison = written if written and written.failed else comparison
    print(_table(comparison))
    rounded = " and ".join(dict.fromkeys(map(str, (*reference.narrow_types, *candidate.narrow_types * (not on_gpu)))))
    method = f"{sets}{f', {rounded} truly rounded' if rounded else ''}{' and as written' if written else ''}"
    if on_gpu:
        method += f", B on CUDA with TF32 {'off' if on_cuda['use_tf32'] == '0' else 'on'}"
    outcome = "differ" if comparison.failed else "agree as far as the noise shows" if comparison.noisy else "agree"
    print(one_line(f"{method}, tolerance {comparison.tolerance:g}: the models {outcome}"), flush=True)
    console.show([*sets.notes, *comparison.doubts(), *comparison.coverage()])
    if comparison.failed:
        raise OnnxcError(*map(_with_mender, comparison.mismatches()))
    return 0


def _quantized(args: argparse.Namespace, options: Options, reference: Runner, candidate: Runner, precision: str) -> int:
    from onnxc.runtime.backends.base import RunError
    from onnxc.runtime.inputs.sets import cannot_run, judged_sets
    from onnxc.runtime.judge.fidelity import shown
    from onnxc.runtime.verify.comparison import Trial
    from onnxc.runtime.verify.quantized import SEEDED_SETS, QuantizedComparison, on_real_kernels, telling

    running_now, request = args.reference, running.input_request(options).suiting(reference, candidate)
    try:
        sets = telling(judged_sets(reference, request, SEEDED_SETS))
        expected, running_now = Trial.of(reference, sets.all), args.candidate
        on_cpu = args.provider == "cpu"
        actual = Trial.guarded(on_real_kernels(candidate), sets.all) if on_cpu else Trial.of(candidate, sets.all)
    except RunError as error:
        raise OnnxcError(cannot_run(running_now, error, options.inputs)) from None
    comparison = QuantizedComparison(expected, actual, precision, options.tolerance)
    figures = {name: comparison.figures(name) for name in comparison.findings}
    kinds = list(dict.fromkeys(kind for found in figures.values() for kind in found))
    rows = [["output", "error", *kinds, ""]]
    for name, finding in comparison.findings.items():
        found = figures[name]
        cells = (shown(kind, found[kind]) if kind in found else "" for kind in kinds)
        rows.append([name, f"{finding.error:.3f}", *cells, "ok" if finding.is_within else "DIFFERS"])
    print(tables.aligned(rows))
    outcome = "differ" if comparison.failed else "agree"
    method = f"{sets}, B in {precision} on the real kernels, tolerance {comparison.tolerance:g}"
    print(one_line(f"{method}: the models {outcome}"), flush=True)
    console.show([*sets.notes, *comparison.doubts()])
    if comparison.failed:
        raise OnnxcError(comparison.mismatch("" if sets.given else "if B was calibrated, give such data with --inputs"))
    return 0


def _with_mender(found: Diagnostic) -> Diagnostic:
    """B may be all that the user has, and then there is no conversion to repeat."""
    remedy = "compute this node in float32, with the fix-fp16 pass or with --keep-fp32"
    return replace(found, remedy=remedy) if found.code in ("overflows", "flushes-to-zero") else found


def _on_toolchain(args: argparse.Namespace, options: Options) -> int:
    if args.provider != "cpu" or args.provider_option:
        raise UsageError(Diagnostic("bad-option", "B runs on a provider or on a toolchain", remedy="choose one"))

    from onnxc.passes.confirm.diagnosis import diagnose

    names = [args.reference, *filter(None, [args.candidate])]
    models = running.compilations(names, options, args.dialect, args.patterns)
    found = diagnose(models[-1], models[0].model, args.reference if args.candidate else "its own run", console.progress)
    if any(diagnostic.is_error for diagnostic in found.diagnostics):
        raise OnnxcError(*found.diagnostics)
    *doubts, verdict = found.diagnostics
    console.show(doubts)
    console.progress()
    print(one_line(verdict.message))
    return 0


def _table(comparison: Comparison) -> str:
    rows = [["output", "relative error", "noise floor", "largest difference", ""]]
    for name, error in comparison.errors.items():
        verdict = "DIFFERS" if name in comparison.failed else "noisy" if name in comparison.noisy else "ok"
        rows.append([name, *(f"{figure:.1e}" for figure in (error.relative, error.noise, error.absolute)), verdict])
    return tables.aligned(rows)
