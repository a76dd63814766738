"""A Dask cluster as an executor: the same jobs as on one machine, run on its workers."""

from nearword.cluster.client import Cluster, ClusterError

__all__ = ["Cluster", "ClusterError"]
