"""simplify, and its parts that look at more of a graph than a pattern can. Each takes linear time."""
