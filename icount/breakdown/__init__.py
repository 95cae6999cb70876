"""Where the instructions went: rows by operator, component or function, and their differences."""
