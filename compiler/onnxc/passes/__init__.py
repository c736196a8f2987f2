"""The passes, one to a file, and the manager that runs them."""
