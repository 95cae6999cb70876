"""Bounds on definitions: far above real use, and low enough that a mistake is refused at once."""

MAX_FILE_BYTES = 8 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 2_000_000
"""In one file, with every YAML alias written out."""
CHARACTERS_A_VALUE = 64
"""Long text counts as several values, so that aliases of one huge string are bounded too."""
MAX_CASES = 100_000
"""In all the files of one call, before selection."""
MAX_PARAMS = 64
MAX_ALIASES = 32
MAX_IMPORTS = 1_000
MAX_ID_LENGTH = 2_000
MAX_THREADS = 1_024
