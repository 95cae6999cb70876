"""Measures commits of the user's own package, each in a worktree of its own."""
