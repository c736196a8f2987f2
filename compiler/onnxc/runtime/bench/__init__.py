"""Measures how fast models run on onnxruntime."""
