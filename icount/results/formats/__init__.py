"""Other tools' results, one module a format."""
