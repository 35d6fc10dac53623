"""A member keeps its jobs while its name and its ResourceManager's address change."""

from lab.waiting import until
from shell_jobs import await_state, submission, submit, unique


def config(**members):
    tables = (
        f'[clusters.{name}]\nresource_managers = ["http://{rm.http}"]\n'
        for name, rm in members.items()
    )
    return "".join(tables)


def test_a_recovered_resource_manager_is_known_by_its_jobs(working, serve):
    west, east = working.clusters["west"], working.clusters["east"]
    first = west.active()
    gateway = serve(config=config(main=first))
    app = submit(gateway.rest("alice"), unique("moved"))
    gateway.rest().call("POST", "/heddle/v1/clusters/main/drain")
    gateway.kill()

    working.daemons[first.daemon].kill()
    try:
        # Its name goes to another cluster, and none of its addresses or timestamps is left.
        text = config(main=east.active(), moved=west.active())
        (gateway.folder / "heddle.toml").write_text(text)
        gateway.start()
        rest = gateway.rest("alice")

        def repeat():
            reply = rest.send("POST", "apps", submission(app, "again"))
            return reply.status != 503 and reply

        reply = until(repeat, "the cluster to be recognized")
        assert (reply.status, reply.headers["Heddle-Cluster"]) == (202, "moved")
        assert east.rest().get(f"apps/{app}").status == 404
        clusters = gateway.rest().read("/heddle/v1/clusters")["clusters"]
        intents = {each["name"]: each["intent"] for each in clusters}
        assert intents == {"main": "active", "moved": "draining"}
        rest.call("PUT", f"apps/{app}/state", {"state": "KILLED"})
        await_state(rest, app, "KILLED")
    finally:
        working.daemons[first.daemon].start()
        working.await_serving(west)
