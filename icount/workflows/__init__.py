"""What users do with measurements: check, baselines, commits, history and explain."""
