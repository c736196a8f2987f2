"""Compares what two models compute."""
