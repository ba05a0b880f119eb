"""The storage engines that the shared stacks can run on."""

import sys

from feedmesh.dev.stack import Stack


class ClusterStack(Stack):
    command = (sys.executable, "-m", "tests.cluster.supervisors", "cluster")
    start_seconds = 600

    def __init__(self, data_directory, env):
        # About thirty processes share the machine, and a query may read 64 partitions sequentially.
        super().__init__(data_directory, {"FEEDMESH_OPTIONAL_BUDGET_MS": "2000"} | env)


class MySQLStack(Stack):
    command = (sys.executable, "-m", "tests.cluster.supervisors", "mysql")


class TlsStack(Stack):
    command = (sys.executable, "-m", "tests.cluster.supervisors", "tls")


ENGINES = {"dev": Stack, "cluster": ClusterStack, "mysql": MySQLStack}
