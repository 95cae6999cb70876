"""Counts instructions under Callgrind."""
