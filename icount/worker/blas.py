"""Gives a case's thread count to the BLAS libraries beside torch's, such as NumPy's and SciPy's.

Parents load them with one thread, so that they can fork. threadpoolctl does this job, but the
build under test need not have it.
"""

import ctypes
import os
import re

# All of them are set already. One more would lengthen every getenv, and so move counts.
_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_LIBRARY = re.compile(rb"/.*/lib(?:\w*blas|mkl_rt|blis)[^/\n]*\.so[.\d]*$", re.MULTILINE)
_SETTERS = (
    *(f"{wheel}openblas_set_num_threads{ilp}" for wheel in ("", "scipy_") for ilp in ("", "64_")),
    "MKL_Set_Num_Threads",
    "bli_thread_set_num_threads",
)


def use_threads(count: int) -> None:
    """The variables are for libraries that the case has yet to load."""
    os.environ.update(dict.fromkeys(_VARIABLES, str(count)))
    for library in _loaded():
        for name in _SETTERS:
            if hasattr(library, name):
                getattr(library, name)(ctypes.c_long(count))
    end_pools()  # new threads spin for a while, even in a case that never calls BLAS


def end_pools() -> None:
    """End OpenBLAS's threads, as it does before a fork. It starts them again when it needs them."""
    for library in _loaded():
        if hasattr(library, "blas_thread_shutdown_"):
            library.blas_thread_shutdown_()


def _loaded() -> list[ctypes.CDLL]:
    with open("/proc/self/maps", "rb") as maps:
        lines = [line for line in maps if b"bl" in line or b"mkl_rt" in line]
    paths = dict.fromkeys(_LIBRARY.findall(b"".join(lines)))
    return [ctypes.CDLL(os.fsdecode(path), os.RTLD_NOLOAD) for path in paths]
