"""Runs, comparisons and explanations as people and CI systems read them."""
