"""Measures onnxc on whole networks. Only onnx and onnxruntime judge the results."""
