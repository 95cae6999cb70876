"""Benchmarks that were written for another tool: pytest-benchmark, pytest-codspeed or asv."""
