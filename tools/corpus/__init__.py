"""Builds the models on which the figures in docs/benchmarks.md are measured."""
