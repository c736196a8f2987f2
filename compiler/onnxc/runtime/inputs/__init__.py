"""The inputs that models are run on."""
