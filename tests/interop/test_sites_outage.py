"""Livy, with Hadoop 2.7's client, while one site's ResourceManager is dead."""

import pytest

from lab.sites.clients.batch import PROGRAMS
from lab.sites.clients.livy import livy
from lab.waiting import until
from site_jobs import generated_user, pinned

pytestmark = pytest.mark.slow


def test_livy_goes_on_with_one_site_and_does_not_give_up_on_the_other(sites):
    user, rm = generated_user(sites), sites.daemons["west.rm"]
    sites.restart_gateway(sites.default_config() + "\n[view]\nuser = 'admin'\n")

    with livy(user) as server:

        def sleeper(member):
            path = server.create("batches", pinned(member), {"file": f"file://{PROGRAMS}/sleep.py"})
            until(lambda: server.rest.read(path)["appId"], f"Livy to find {path}; see {server.log}")
            return path, server.await_state(path, "running")["appId"]

        lost, _ = sleeper("west")
        rm.kill()

        assert server.batch(pinned("east")).succeeded
        path, app = sleeper("east")
        server.rest.call("DELETE", path)

        east = sites.sites["east"].rest()
        until(lambda: east.read(f"apps/{app}/state")["state"] == "KILLED", f"{app} to be killed")
        assert server.rest.read(lost)["state"] == "running"
