"""Which Python functions and lines a case's costs belong to."""
