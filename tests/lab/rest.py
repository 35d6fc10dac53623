"""A plain HTTP client: it follows no redirect, keeps no cookie and uses no proxy."""

import http.client
import io
import json
import os
import socket
import subprocess
from dataclasses import dataclass
from email.message import Message
from typing import Any

from lab.secure import Authority, Realm
from lab.waiting import LabError

API = "/ws/v1/cluster"
JSON = "application/json"
XML = "application/xml"


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Rest:
    """A ResourceManager or a gateway, called as one user."""

    address: str
    user: str | None = "admin"
    seconds: float = 120
    # With a realm, the user logs in by SPNEGO. With an authority, the server speaks TLS.
    realm: Realm | None = None
    authority: Authority | None = None
    # The start of a command line that runs the rest on another host, from which calls then come.
    through: tuple[str, ...] = ()

    @property
    def url(self) -> str:
        return f"{'https' if self.authority else 'http'}://{self.address}"

    def target(self, path: str) -> str:
        """A path without a leading slash is relative to the ResourceManager's API."""
        path = path if path.startswith("/") else f"{API}/{path}"
        if self.realm or not self.user:
            return path
        return f"{path}{'&' if '?' in path else '?'}user.name={self.user}"

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        accept: str = JSON,
        headers: dict[str, str] | None = None,
    ) -> Reply:
        """Send a text body as XML, and any other as JSON."""
        headers = {"Accept": accept} | (headers or {})
        if path.startswith("/heddle/v1/"):
            headers = self._operator_key() | headers
        if body is not None:
            headers["Content-Type"] = XML if isinstance(body, str) else JSON
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        if self.realm or self.authority or self.through:
            return self._curl(method, path, body, headers)
        connection = http.client.HTTPConnection(self.address, timeout=self.seconds)
        try:
            connection.request(method, self.target(path), body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def _operator_key(self) -> dict[str, str]:
        """Return the header that a `heddle` command would send, if a gateway here has its key."""
        with socket.socket(socket.AF_UNIX) as local:
            if local.connect_ex(f"\0heddle/{self.address}"):
                return {}
            return {"Heddle-Operator-Key": local.recv(32).decode()}

    def _curl(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> Reply:
        command = [*self.through, "curl", "-sS", "--http1.1", "--globoff", "--noproxy", "*"]
        command += ["-X", method]
        command += ["--max-time", str(self.seconds), "--dump-header", "/dev/stderr"]
        command += [f"-H{name}: {value}" for name, value in (headers | {"Expect": ""}).items()]
        command += [] if body is None else ["--data-binary", "@-"]
        command += ["--cacert", str(self.authority.certificate)] if self.authority else []
        variables = dict(os.environ)
        if self.realm and self.user:
            command += ["--negotiate", "-u", ":"]
            variables |= self.realm.login(self.user)
        command.append(self.url + self.target(path))
        done = subprocess.run(command, input=body, env=variables, capture_output=True, check=False)
        if done.returncode:
            raise OSError(f"{method} {command[-1]}: {done.stderr.decode()}")
        last_head = io.BytesIO(done.stderr.rstrip().split(b"\r\n\r\n")[-1])
        status = int(last_head.readline().split()[1])
        return Reply(status, http.client.parse_headers(last_head), done.stdout)

    def get(self, path: str, accept: str = JSON) -> Reply:
        return self.send("GET", path, accept=accept)

    def call(self, method: str, path: str, body: Any = None) -> Any:
        """Return the JSON of a request that must succeed."""
        reply = self.send(method, path, body)
        if reply.status not in (200, 202):
            raise LabError(f"{method} {self.url}{self.target(path)}: {reply.status} {reply.body!r}")
        return reply.json() if reply.body else None

    def read(self, path: str) -> Any:
        return self.call("GET", path)

    def apps(self, query: str = "") -> list[Any]:
        return list((self.read(f"apps?{query}")["apps"] or {}).get("app", []))

    def nodes(self, query: str = "") -> list[Any]:
        return list((self.read(f"nodes?{query}")["nodes"] or {}).get("node", []))
