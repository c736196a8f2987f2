"""Shrinks a model for as long as it shows some failure."""
