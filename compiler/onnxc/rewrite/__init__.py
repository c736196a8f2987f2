"""The one rewriter, and its two drivers: the greedy one and the version legalizer."""
