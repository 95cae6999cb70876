"""Runs a case natively, many times, to see what a short window of instructions would miss."""
