"""Hadoop's Router in use: it has policies, and jobs that went through it."""

from lab.client import Client
from lab.ports import HOST
from lab.rest import Rest
from lab.waiting import until

SPECS = ["east:3.4.2,ha", "west:3.4.2"]
# Otherwise the Router would see new policies only after five minutes.
SETTINGS = {"yarn.federation.cache-ttl.secs": 0}
QUEUES = ("default", "root.prod.etl")


class Federated:
    def __init__(self, lab):
        self.lab = lab
        self.zookeeper = f"{HOST}:{lab.daemons['zk'].port}"
        self.rest = Rest(lab.router["http"])
        until(self._running_clusters, "both clusters' heartbeats")
        # The clusters have no nodes, so the jobs wait.
        self.jobs = dict(zip(QUEUES, self.submit(*QUEUES), strict=True))

    def _running_clusters(self):
        info = self.rest.get("info")
        return info.status == 200 and info.body.count(b'"haState"') >= len(SPECS)

    def submit(self, *queues):
        client = Client(self.lab.root / "router", user="alice")
        return client.run("RouterUser", self.lab.router["rpc"], *queues).split()
