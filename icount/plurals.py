def plural(count: int, noun: str) -> str:
    """`1 case`, `1,200 cases`"""
    return f"{count:,} {noun}{'s' * (count != 1)}"
