"""The other tests compare against the lab, so it must hold what they assume."""

from lab.client import Client


def test_every_filled_cluster_has_nodes_applications_labels_and_reservations(filled):
    for cluster in filled.clusters.values():
        rest = cluster.rest()
        assert rest.read("info")["clusterInfo"]["hadoopVersion"] == cluster.spec.version
        assert len(rest.nodes()) == 4 + cluster.index
        assert len(rest.apps("states=RUNNING")) == 3 + cluster.index
        assert len(rest.apps("states=FINISHED")) == 10 + cluster.index
        assert f"only-{cluster.name}".encode() in rest.get("label-mappings").body
        if not cluster.spec.fair:
            assert f"{cluster.name}-0".encode() in rest.get("reservation/list?queue=plan").body


def test_a_master_gets_a_container_without_a_gateway(working):
    east = working.clusters["east"]

    _, node = Client(east.conf).run("UnmanagedMaster", "direct", "lab").split()

    assert [node] == [each["id"] for each in east.rest().nodes()]
