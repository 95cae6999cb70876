import functools
import os

import pytest
import typer.main

os.environ["ICOUNT_FRESH"] = "1"  # else a test would see what another has measured


@pytest.fixture(scope="session", autouse=True)
def commands_built_once():
    """Typer builds every command anew for each call, which takes longer than most tests do."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typer.main, "get_command", functools.cache(typer.main.get_command))
        yield


def pytest_collection_modifyitems(items):
    """Files with slow tests go first, so that no core is left alone with one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow)


def pytest_make_parametrize_id(val, argname):
    """Packed data holds the time of its making, and xdist's workers must agree on every id."""
    return argname if isinstance(val, bytes) else None
