"""A plain HTTP client: it follows no redirect, keeps no cookie and uses no proxy."""

import http.client
import json
from dataclasses import dataclass
from email.message import Message
from typing import Any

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

    @property
    def url(self) -> str:
        return f"http://{self.address}"

    def target(self, path: str) -> str:
        """A path without a leading slash is relative to the ResourceManager's API."""
        path = path if path.startswith("/") else f"{API}/{path}"
        return f"{path}{'&' if '?' in path else '?'}user.name={self.user}" if self.user else path

    def send(self, method: str, path: str, body: Any = None, accept: str = JSON) -> Reply:
        """Send a text body as XML, and any other as JSON."""
        headers = {"Accept": accept}
        if body is not None:
            headers["Content-Type"] = XML if isinstance(body, str) else JSON
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        connection = http.client.HTTPConnection(self.address, timeout=self.seconds)
        try:
            connection.request(method, self.target(path), body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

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
