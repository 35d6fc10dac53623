"""What a client says that it is doing reaches the ResourceManager's audit log."""

import pytest

from lab import ipc
from lab.waiting import until


@pytest.mark.parametrize("name", ["north", "east", "south"])
def test_a_refused_kill_is_logged_with_its_caller_context(working, serve, name):
    """The lab logs only warnings, so an accepted call leaves no record."""
    address = serve([working.clusters[name]]).addresses["rpc"]
    (id_,) = ipc.decode(ipc.call(address, "alice", "getNewApplication"))[1]
    unmanaged = ipc.encode({1: id_, 3: "default", 5: b"", 7: 1})
    ipc.call(address, "alice", "submitApplication", ipc.encode({1: unmanaged}), "hive_query_6")

    with pytest.raises(ipc.Thrown):
        ipc.call(address, "bob", "forceKillApplication", ipc.encode({1: id_}), "hive_query_7")

    log = working.daemons[f"{name}.rm"].log
    until(lambda: "CALLERCONTEXT=hive_query_7" in log.read_text(), "the audit record")
