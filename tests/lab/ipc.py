"""Just enough of protobuf and Hadoop RPC to call a ResourceManager without Java."""

import socket
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

CLIENT_PROTOCOL = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"
CONTEXT_ID = -3


class Thrown(Exception):
    """The server's exception. Its first argument is the class, without its package."""


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def delimited(content: bytes) -> bytes:
    return varint(len(content)) + content


def frame(*messages: bytes) -> bytes:
    content = b"".join(map(delimited, messages))
    return len(content).to_bytes(4, "big") + content


def encode(fields: dict[int, int | str | bytes]) -> bytes:
    def field(number: int, value: int | str | bytes) -> bytes:
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        content = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + delimited(content)

    return b"".join(field(number, value) for number, value in fields.items())


def decode(message: bytes) -> defaultdict[int, list[Any]]:
    """Return each field's occurrences, as numbers or bytes."""
    fields: defaultdict[int, list[Any]] = defaultdict(list)
    at = 0
    while at < len(message):
        key, at = _varint_at(message, at)
        if key & 7 == 0:
            value, at = _varint_at(message, at)
            fields[key >> 3].append(value)
        else:
            size, at = _varint_at(message, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
            fields[key >> 3].append(message[at : at + size])
            at += size
    return fields


def _varint_at(data: bytes, at: int) -> tuple[int, int]:
    number, shift = 0, 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def _messages(content: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(content):
        size, at = _varint_at(content, at)
        yield content[at : at + size]
        at += size


def _header(call_id: int) -> bytes:
    return encode({1: 2, 2: 0, 3: (call_id << 1) ^ (call_id >> 31), 4: bytes(16)})


def call(
    address: str, user: str, method: str, request: bytes = b"", caller_context: str = ""
) -> bytes:
    """Make one call, on a connection of its own."""
    context = frame(_header(CONTEXT_ID), encode({2: encode({1: user}), 3: CLIENT_PROTOCOL}))
    invocation = encode({1: method, 2: CLIENT_PROTOCOL, 3: 1})
    first = _header(0) + (encode({7: encode({1: caller_context})}) if caller_context else b"")
    host, _, port = address.rpartition(":")
    with socket.create_connection((host, int(port)), 120) as link, link.makefile("rb") as stream:
        link.sendall(b"hrpc\x09\0\0" + context + frame(first, invocation, request))
        header, *reply = _messages(stream.read(int.from_bytes(stream.read(4), "big")))
    if not reply:
        fields = decode(header)
        raise Thrown(fields[4][0].decode().rpartition(".")[2], fields[5][0].decode())
    return reply[0]
