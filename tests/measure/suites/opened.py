"""Opens a file when it is imported."""

FILE = open(__file__)  # noqa: SIM115
