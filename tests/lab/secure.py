"""Kerberos and TLS for a lab. Every key is made for one lab, and stays in its folder."""

import os
import secrets
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lab.daemon import Daemon
from lab.ports import HOST
from lab.waiting import LabError

REALM = "LAB.TEST"
# A client asks for the host that its URL names.
WEB = ["HTTP/localhost", f"HTTP/{HOST}"]
# Keytabs by name. A login as NAME takes the first principal of NAME.keytab.
KEYTABS = {
    **{user: [user] for user in ("alice", "bob", "carol", "dave", "admin")},
    **{service: [f"{service}/localhost"] for service in ("rm", "nm", "hue")},
    "HTTP": WEB,
    "heddle": ["heddle/localhost", *WEB],
}
# Java's key stores insist on one.
STORE_PASSWORD = "yarnlab"

KRB5_CONF = f"""\
[libdefaults]
  default_realm = {REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_uri_lookup = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
  udp_preference_limit = 1
[domain_realm]
  localhost = {REALM}
  {HOST} = {REALM}
"""
OPENSSL_CONF = f"""\
[req]
distinguished_name = name
[name]
[ca]
basicConstraints = critical,CA:TRUE
keyUsage = critical,keyCertSign
subjectKeyIdentifier = hash
[server]
subjectAltName = DNS:localhost,IP:{HOST}
extendedKeyUsage = serverAuth,clientAuth
authorityKeyIdentifier = keyid
"""


def _program(name: str) -> str:
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/sbin"])
    if found := shutil.which(name, path=path):
        return found
    raise LabError(f"the lab needs {name}, which is not installed")


def _run(folder: Path, line: str, variables: dict[str, str], stdin: str = "") -> None:
    name, *words = shlex.split(line)
    done = subprocess.run(
        [_program(name), *words],
        cwd=folder,
        env=os.environ | variables,
        input=stdin,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise LabError(f"{name} failed: {done.stdout}{done.stderr}")


def _realm_section(**settings: object) -> str:
    rows = "".join(f"    {key} = {value}\n" for key, value in settings.items())
    return f"[realms]\n  {REALM} = {{\n{rows}  }}\n"


@dataclass(frozen=True)
class Realm:
    """An MIT Kerberos realm whose config, database, keytabs and caches lie in one folder."""

    folder: Path

    def create(
        self, port: int, host: str = HOST, keytabs: Mapping[str, list[str]] = KEYTABS
    ) -> Daemon:
        """Return its KDC, not yet started."""
        self.folder.mkdir(mode=0o700)
        address = f"{host}:{port}"
        (self.folder / "krb5.conf").write_text(KRB5_CONF + _realm_section(kdc=address))
        kdc = _realm_section(
            kdc_listen=address,
            kdc_tcp_listen=address,
            database_name=self.folder / "principal",
            key_stash_file=self.folder / "stash",
            supported_enctypes="aes256-cts-hmac-sha1-96:normal aes128-cts-hmac-sha1-96:normal",
            max_life="1d",
        )
        (self.folder / "kdc.conf").write_text(f"{kdc}[logging]\n  default = STDERR\n")
        _run(self.folder, "kdb5_util create -s", self.environment(), 2 * f"{secrets.token_hex()}\n")
        principals = {name for names in keytabs.values() for name in names}
        self.administer(
            *(f"addprinc -randkey {name}" for name in principals),
            *(
                f"ktadd -norandkey -k {key}.keytab {' '.join(each)}"
                for key, each in keytabs.items()
            ),
        )
        command = [_program("krb5kdc"), "-n"]
        return Daemon("kdc", str(self.folder.parent), command, self.environment(), port, host)

    def administer(self, *commands: str) -> None:
        _run(self.folder, "kadmin.local -p admin", self.environment(), "\n".join([*commands, ""]))

    def keytab(self, name: str) -> Path:
        return self.folder / f"{name}.keytab"

    def environment(self) -> dict[str, str]:
        """Return what keeps a process from the machine's own Kerberos files. It has no ticket."""
        return {
            "KRB5_CONFIG": str(self.folder / "krb5.conf"),
            "KRB5_KDC_PROFILE": str(self.folder / "kdc.conf"),
            "KRB5CCNAME": f"FILE:{self.folder}/none.ccache",
            "KRB5RCACHEDIR": str(self.folder),
        }

    def login(self, name: str) -> dict[str, str]:
        """Return the environment of a process that has run `kinit` as one of KEYTABS."""
        cache = self.folder / f"{name}.ccache"
        variables = self.environment() | {"KRB5CCNAME": f"FILE:{cache}"}
        if not cache.exists():
            _run(self.folder, f"kinit -kt {name}.keytab {KEYTABS[name][0]}", variables)
        return variables

    @property
    def java_option(self) -> str:
        return f"-Djava.security.krb5.conf={self.folder}/krb5.conf"

    def settings(self) -> dict[str, object]:
        """Return the Hadoop settings of a cluster that lets a client choose its protection."""
        web = "hadoop.http.authentication"
        initializer = "org.apache.hadoop.security.AuthenticationFilterInitializer"
        return {
            "hadoop.security.authentication": "kerberos",
            "hadoop.security.authorization": True,
            "hadoop.rpc.protection": "authentication,integrity,privacy",
            "hadoop.http.filter.initializers": initializer,
            f"{web}.type": "kerberos",
            f"{web}.kerberos.principal": "*",
            f"{web}.kerberos.keytab": self.keytab("HTTP"),
            "yarn.resourcemanager.principal": f"rm/localhost@{REALM}",
            "yarn.resourcemanager.keytab": self.keytab("rm"),
            "yarn.nodemanager.principal": f"nm/localhost@{REALM}",
            "yarn.nodemanager.keytab": self.keytab("nm"),
        }


@dataclass(frozen=True)
class Authority:
    """A CA, and the one loopback certificate that every daemon serves: server.pem, server.key."""

    folder: Path

    @property
    def certificate(self) -> Path:
        return self.folder / "ca.pem"

    def create(self) -> None:
        self.folder.mkdir(mode=0o700)
        (self.folder / "openssl.cnf").write_text(OPENSSL_CONF)
        request = "openssl req -config openssl.cnf -newkey rsa:2048 -nodes"
        for line in (
            f"{request} -x509 -days 365 -extensions ca -subj /CN=lab -keyout ca.key -out ca.pem",
            f"{request} -subj /CN=localhost -keyout server.key -out server.csr",
            "openssl x509 -req -in server.csr -CA ca.pem -CAkey ca.key -CAcreateserial -days 365"
            " -extfile openssl.cnf -extensions server -out server.pem",
            "openssl pkcs12 -export -in server.pem -inkey server.key -out server.p12"
            f" -passout pass:{STORE_PASSWORD}",
            "keytool -importcert -noprompt -file ca.pem -storetype jks -keystore ca.jks"
            f" -storepass {STORE_PASSWORD}",
        ):
            _run(self.folder, line, {})

    def files(self) -> dict[str, dict[str, object]]:
        """Return Hadoop's two TLS config files."""

        def store(prefix: str, name: str, kind: str) -> dict[str, object]:
            values = {"location": self.folder / name, "type": kind, "password": STORE_PASSWORD}
            return {f"ssl.{prefix}.{key}": value for key, value in values.items()}

        return {
            "ssl-client.xml": store("client.truststore", "ca.jks", "jks"),
            "ssl-server.xml": store("server.truststore", "ca.jks", "jks")
            | store("server.keystore", "server.p12", "pkcs12")
            | {"ssl.server.keystore.keypassword": STORE_PASSWORD},
        }

    @staticmethod
    def settings(plain: dict[str, object]) -> dict[str, object]:
        """Return the settings that serve HTTPS, and nothing else, on the web ports of `plain`."""
        return {"yarn.http.policy": "HTTPS_ONLY"} | {
            key.replace("webapp.address", "webapp.https.address"): address
            for key, address in plain.items()
            if "webapp.address" in key
        }
