import pytest


@pytest.fixture(scope="session")
def as_change(counted):
    """Two cases of `counted` as the old and the new side of one."""

    def sides(old, new):
        renamed = (
            counted[name].model_copy(update={"id": "case", "definition": None})
            for name in (old, new)
        )
        return [counted.model_copy(update={"cases": [case]}) for case in renamed]

    return sides
