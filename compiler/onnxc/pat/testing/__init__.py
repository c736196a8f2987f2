"""Turns each rule's `check` lines into differential tests, and hunts for a counterexample beyond them."""

from onnxc.pat.testing.hunt.search import TRIES
from onnxc.pat.testing.runner import RuleReport, run_checks

__all__ = ["TRIES", "RuleReport", "run_checks"]
