"""Turns each rule's `check` lines into differential tests."""

from onnxc.pat.testing.runner import RuleReport, run_checks

__all__ = ["RuleReport", "run_checks"]
