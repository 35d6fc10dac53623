"""The network of the lab of sites leaves nothing behind, and two can be up at once."""

import subprocess

import pytest

from lab.sites import create, front
from lab.sites.lab import SitesLab
from lab.sites.network import ETC, Network
from lab.waiting import LabError
from shell_jobs import unique


def namespaces_of(network):
    listed = subprocess.check_output(["ip", "netns", "list"], text=True).split()
    return [name for name in listed if name.startswith(network.prefix)]


def test_two_networks_have_the_same_names_at_different_addresses(tmp_path):
    networks = [Network(tmp_path / name, unique("heddle")) for name in ("a", "b")]
    try:
        for network in networks:
            network.root.mkdir()
            network.create()

        found = [each.host("client").run("getent", "hosts", "east.lab.test") for each in networks]

        assert [line.split()[0] for line in found] == [it.host("east").address for it in networks]
        assert found[0] != found[1]
    finally:
        for network in networks:
            network.remove()


def test_a_start_that_fails_leaves_nothing(tmp_path, monkeypatch):
    def fail(*_):
        raise LabError("no config")

    monkeypatch.setattr(create, "write_site", fail)

    with pytest.raises(LabError, match="no config"):
        create.create(tmp_path)

    lab = SitesLab.open(tmp_path)
    assert front.database(lab.host("db")).pid is None
    assert namespaces_of(lab.network) == []
    assert list(ETC.glob(f"{lab.prefix}-*")) == []
