"""Parses and builds the TVM modules that generated suites name."""
