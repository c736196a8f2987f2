"""--preprocess and --postprocess: named steps before an input and after an output."""
