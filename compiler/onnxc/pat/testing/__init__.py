"""Turns each rule's `check` lines into differential tests."""

from onnxc.pat.testing.runner import Verdict, run_checks

__all__ = ["Verdict", "run_checks"]
