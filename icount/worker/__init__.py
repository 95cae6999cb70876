"""Code that runs inside the build under test: the standard library, and torch if it is used.

`main.py` is launched by path and loads this folder as a package of its own, so imports here are
relative and the build needs no icount. `icount.measure.processes` is the other end.
"""
