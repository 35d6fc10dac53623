"""A gateway's config and a Hadoop client for a lab with Kerberos."""

import json
from dataclasses import replace

from frameworks import client_for, client_settings
from lab.hadoop_conf import write_conf
from lab.secure import REALM

LEVELS = ("authentication", "integrity", "privacy")


def gateway_config(lab, clusters, *levels):
    """Callers and members both get `levels`, or all three. hue may act for bob."""
    protection = f"rpc_protection = {json.dumps(levels or LEVELS)}\n"
    config = (
        f'[kerberos]\nkeytab = "{lab.realm.keytab("heddle")}"\n'
        f'principal = "heddle/localhost@{REALM}"\n{protection}'
        '[proxy_users.hue]\nhosts = ["127.0.0.1"]\nusers = ["bob"]\n'
    )
    for cluster in clusters:
        config += f"[clusters.{cluster.name}]\nresource_managers = {json.dumps(cluster.urls)}\n"
        config += f'principal = "rm/_HOST@{REALM}"\n{protection}'
        config += f'ca = "{cluster.authority.certificate}"\n' if cluster.authority else ""
    return config


def client_with_ticket(lab, folder, gateways, user, level="authentication"):
    names = {
        "yarn.resourcemanager.principal": f"rm/localhost@{REALM}",
        "yarn.resourcemanager.principal.pattern": f"{{rm,heddle}}/localhost@{REALM}",
        # A refusal must end a test, not start a quarter of an hour of retries.
        "yarn.resourcemanager.connect.max-wait.ms": 10_000,
    }
    client = client_for(folder, client_settings(gateways, ()) | names, unused_port=0)
    core = {"hadoop.security.authentication": "kerberos", "hadoop.rpc.protection": level}
    write_conf(client.conf, {"core-site.xml": core | {"hadoop.tmp.dir": folder / "tmp"}})
    return replace(client, user=user, realm=lab.realm)
