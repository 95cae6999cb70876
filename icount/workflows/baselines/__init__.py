"""What a gate compares with a baseline, and how a baseline is brought up to date."""
