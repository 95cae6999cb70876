"""Starts and supervises workers: rehearsals, counts, timings and their scheduling."""
