"""Pairs the cases of two sides, and asks icount_stats for their verdicts."""
