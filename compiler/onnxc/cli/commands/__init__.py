"""One module for each subcommand. It has `configure` and `run`, and imports onnx only inside `run`."""
