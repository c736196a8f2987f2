"""Benchmarks and doc generators. They are not shipped."""
