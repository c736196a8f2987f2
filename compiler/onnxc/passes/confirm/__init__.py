"""Runs the result on the user's toolchain, and works round what that gets wrong."""
