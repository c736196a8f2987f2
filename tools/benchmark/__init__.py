"""Runs onnxc and other tools side by side, as whole processes. docs/benchmarks.md has the method."""
