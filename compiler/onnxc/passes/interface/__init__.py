"""The passes that change a model's inputs and outputs."""
