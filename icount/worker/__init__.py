"""Code that runs inside the build under test: the standard library and torch, nothing else.

`main.py` is launched by path and loads this folder as a package of its own, so imports here are
relative and the build needs no icount. `icount.measure.processes` is the other end.
"""
