"""`same_output`: whether the variants of a benchmark compute the same."""
