"""Measures on the workers of a Dask cluster. See docs/scale.md."""

from icount.cluster.measuring import measure_on_cluster

__all__ = ["measure_on_cluster"]
