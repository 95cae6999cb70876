"""Counts that need no measuring again, since all that they depend on is unchanged."""
