"""A gateway that speaks HTTPS and needs Kerberos, in front of a secured lab."""

import json
from contextlib import contextmanager

from lab.gateway import Gateway
from lab.rest import Rest
from lab.secure import REALM


def web_config(lab, keytab=None, principal="heddle/localhost"):
    """admin is the operator, and hue may act for bob and admin. Members follow."""
    tls = lab.authority.folder
    return f"""
        [kerberos]
        keytab = "{keytab or lab.realm.keytab("heddle")}"
        principal = "{principal}@{REALM}"
        [tls]
        certificate = "{tls}/server.pem"
        key = "{tls}/server.key"
        ca = "{tls}/ca.pem"
        [limits]
        connect_timeout = "10s"
        [operators]
        users = ["admin"]
        [proxy_users.hue]
        hosts = ["127.0.0.1"]
        users = ["bob", "admin"]
        [proxy_users.nm]
        hosts = ["192.0.2.1"]
        users = ["*"]
    """


def member(name, urls, more=""):
    return f"[clusters.{name}]\nresource_managers = {json.dumps(urls)}\n{more}\n"


class WebGateway(Gateway):
    def __init__(self, lab, folder, config):
        self.lab = lab
        (folder / "heddle.toml").write_text(config)
        environment = lab.realm.environment() | {"HEDDLE_LOG": "debug"}
        super().__init__(folder, ["--config", "heddle.toml"], environment=environment)

    def rest(self, user="admin"):
        lab = self.lab
        return Rest(self.addresses["http"], user, realm=lab.realm, authority=lab.authority)


@contextmanager
def web_gateway(lab, folder, members):
    gateway = WebGateway(lab, folder, web_config(lab) + members)
    try:
        yield gateway
    finally:
        gateway.kill()
    log = gateway.log.read_text()
    # The signature of any cookie, and the start of any ticket.
    assert not [sign for sign in ("panicked", "&s=", "YII", "PRIVATE KEY") if sign in log]
