"""Looks for miscompiles: runs the passes on seeded random models, and compares results on onnxruntime."""
