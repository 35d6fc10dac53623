"""A member's host name moves to another address. The gateway gets a hosts file of its own."""

import subprocess

from lab.gateway import Server, heddle_binary
from lab.rest import Rest
from lab.waiting import until

WITH_HOSTS = 'mount --bind "$0" /etc/hosts && exec "$@"'


def test_the_gateway_follows_a_name_to_its_new_address(tmp_path, ports):
    def sim(address, nodes):
        return Server(tmp_path / address, ["sim", "--http", address, "--nodes", nodes])

    def counts(expected):
        reply = Rest(address, None).get("metrics")
        return reply.status == 200 and reply.json()["clusterMetrics"]["totalNodes"] == expected

    port, hosts = next(ports), tmp_path / "hosts"
    hosts.write_text("127.0.0.1 rm.test\n")
    old = sim(f"127.0.0.1:{port}", "a= res=1024")
    new = sim(f"127.0.0.2:{port}", "a= res=1024;b= res=1024")
    usage = subprocess.check_output([heddle_binary(), "serve", "--help"], text=True)
    flags = [f"{flag}=127.0.0.1:0" for flag in ("--http", "--rpc", "--scheduler") if flag in usage]
    serve = [heddle_binary(), "serve", "--cluster", f"east=rm.test:{port}", *flags]
    gateway = subprocess.Popen(
        ["unshare", "--map-root-user", "--mount", "sh", "-c", WITH_HOSTS, hosts, *serve],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        address = gateway.stdout.readline().split()[1].removeprefix("http=")
        until(lambda: counts(1), "the first address to answer")

        hosts.write_text("127.0.0.2 rm.test\n")
        old.kill()

        until(lambda: counts(2), "the new address to answer")
    finally:
        gateway.kill()
        old.kill()
        new.kill()
