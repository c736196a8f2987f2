"""Turns each rule's `check` lines into differential tests, and hunts for a counterexample beyond them."""

from onnxc.testing.rules.hunt.search import TRIES
from onnxc.testing.rules.runner import RuleReport, run_checks

__all__ = ["TRIES", "RuleReport", "run_checks"]
