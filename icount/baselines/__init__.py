"""The life of a baseline: what a gate compares with it, and how it is brought up to date."""
