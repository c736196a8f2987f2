"""What can be learned of a model without running it: validity, types, shapes and constants."""
