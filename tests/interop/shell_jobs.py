"""Jobs whose master is a shell command, and watching any job over REST."""

import uuid

from lab.waiting import until

SLEEP = "sleep 900"
ENDED = ("FINISHED", "FAILED", "KILLED")


def unique(name):
    return f"{name}-{uuid.uuid4().hex[:8]}"


def submission(app, name, command=SLEEP, queue="default"):
    return {
        "application-id": app,
        "application-name": name,
        "application-type": "SHELL",
        "queue": queue,
        "max-app-attempts": 1,
        "resource": {"memory": 512, "vCores": 1},
        "am-container-spec": {"commands": {"command": command}},
    }


def submit(rest, name, command=SLEEP):
    app = rest.call("POST", "apps/new-application")["application-id"]
    rest.call("POST", "apps", submission(app, name, command))
    await_state(rest, app, "ACCEPTED")
    return app


def await_state(rest, app, *states):
    """Return the application once it is in one of `states`, or has ended."""

    def arrived():
        report = rest.read(f"apps/{app}")["app"]
        return report["state"] in states + ENDED and report

    report = until(arrived, f"{app} to be {states}")
    assert report["state"] in states, report["diagnostics"]
    return report


def await_success(rest, app):
    report = await_state(rest, app, "FINISHED")
    assert report["finalStatus"] == "SUCCEEDED", report["diagnostics"]


def tagged(lab, tag):
    """Return the cluster and id of each application with a tag, as the clusters themselves say."""
    clusters, query = lab.clusters.values(), f"applicationTags={tag}"
    return [(each.name, app["id"]) for each in clusters for app in each.rest().apps(query)]


def kill_all(lab):
    for cluster in lab.clusters.values():
        rest = cluster.rest()
        for app in rest.apps():
            if app["state"] not in ENDED:
                rest.call("PUT", f"apps/{app['id']}/state", {"state": "KILLED"})
                await_state(rest, app["id"], *ENDED)
