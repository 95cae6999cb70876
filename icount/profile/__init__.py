"""Callgrind files, the call graphs in them, and cost by operator, component and function."""
