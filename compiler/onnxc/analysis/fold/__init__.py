"""What is known at compile time, and the evaluators that compute it."""
