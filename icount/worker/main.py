"""The worker's entry point. Its standard input is a socket to the supervisor."""

import importlib
import os
import sys
import types

PACKAGE = "_icount_worker"  # a name that no module of the user's can have

if __name__ == "__main__":
    here = os.path.dirname(os.path.abspath(__file__))
    if sys.path and os.path.realpath(sys.path[0]) == os.path.realpath(here):
        del sys.path[0]
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = [here]
    if seed := os.environ.get("ICOUNT_LAYOUT"):
        importlib.import_module(f"{PACKAGE}.layout").shuffle(seed)
    importlib.import_module(f"{PACKAGE}.requests").main()
