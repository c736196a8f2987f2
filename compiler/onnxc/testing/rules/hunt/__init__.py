"""The search for a counterexample, among the neighbours of the cases that pass."""
