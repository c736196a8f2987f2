"""The verifier's checks, one kind of fault to a file."""
