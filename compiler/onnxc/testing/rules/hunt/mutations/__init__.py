"""Ways to change an example. Many results are invalid or do not match the rule, and those are dropped later."""
