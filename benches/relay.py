"""Memory and delay of the scheduler relay, with thousands of masters that each send heartbeats.

    cargo build --release
    PYTHONPATH=tests HEDDLE_BIN=target/release/heddle python3 benches/relay.py

The home is `heddle sim`, and its scheduler port an echo server in this process. The same masters
also run straight against that server, for comparison. Prints a Markdown table.
"""

import argparse
import asyncio
import base64
import resource
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from lab.gateway import Gateway, Server
from lab.ipc import delimited, frame, varint
from lab.ports import HOST
from lab.usage import Usage

PREAMBLE = b"hrpc\x09\x00\xdf"
SASL_HEADER = bytes.fromhex("0802 1000 1841 2200 2801")
SASL_REPLY_HEADER = bytes.fromhex("08dfffffff0f 1000")
NEGOTIATE, INITIATE = b"\x10\x01", b"\x10\x02"
HEARTBEAT = bytes(300)
HANDSHAKES_AT_ONCE = 100

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def skip_frame(reader: asyncio.StreamReader) -> None:
    await reader.readexactly(int.from_bytes(await reader.readexactly(4), "big"))


def digest_response(application: str) -> bytes:
    """Return the step in which a master of this application shows its token."""
    _, timestamp, sequence = application.split("_")
    app = b"\x08" + varint(int(sequence)) + b"\x10" + varint(int(timestamp))
    identifier = b"\x0a" + delimited(b"\x0a" + delimited(app) + b"\x10\x01")
    return INITIATE + b"\x1a" + delimited(b'username="' + base64.b64encode(identifier) + b'"')


async def scheduler(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
        await reader.readexactly(len(PREAMBLE))
        await skip_frame(reader)
        writer.write(frame(SASL_REPLY_HEADER, NEGOTIATE))
        while data := await reader.read(4096):
            writer.write(data)
    writer.close()


async def connect(port: int, application: str | None, turns: asyncio.Semaphore) -> Connection:
    async with turns:
        reader, writer = await asyncio.open_connection(HOST, port)
        writer.write(PREAMBLE + frame(SASL_HEADER, NEGOTIATE))
        await skip_frame(reader)
        if application:
            writer.write(frame(SASL_HEADER, digest_response(application)))
            await skip_frame(reader)
        return reader, writer


async def beat(connection: Connection, offset: float, seconds: int) -> list[float]:
    """Send a heartbeat each second, and return each round trip's milliseconds."""
    reader, writer = connection
    start, delays = time.monotonic() + offset, []
    for second in range(seconds):
        await asyncio.sleep(start + second - time.monotonic())
        sent = time.monotonic()
        writer.write(HEARTBEAT)
        if await reader.readexactly(len(HEARTBEAT)) != HEARTBEAT:
            raise ValueError("a heartbeat came back changed")
        delays.append(1000 * (time.monotonic() - sent))
    return delays


async def run(port: int, masters: list[str | None], seconds: int) -> str:
    turns, start = asyncio.Semaphore(HANDSHAKES_AT_ONCE), time.monotonic()
    connections = await asyncio.gather(*(connect(port, master, turns) for master in masters))
    connecting = time.monotonic() - start
    beats = (beat(each, index / len(masters), seconds) for index, each in enumerate(connections))
    delays = [delay for each in await asyncio.gather(*beats) for delay in each]
    for _, writer in connections:
        writer.close()
    percentiles = statistics.quantiles(delays, n=100)
    return f"{connecting:.1f} s | {percentiles[49]:.2f} ms | {percentiles[98]:.1f} ms"


async def measure(folder: Path, home: Server, count: int, seconds: int) -> None:
    port = (
        (await asyncio.start_server(scheduler, HOST, 0, backlog=1024)).sockets[0].getsockname()[1]
    )
    applications = [
        app["id"] for app in home.rest().get("/ws/v1/cluster/apps").json()["apps"]["app"]
    ]
    if len(applications) != count:
        raise ValueError(f"the home has {len(applications)} applications, not {count}")
    config = folder / "heddle.toml"
    config.write_text(
        f'[clusters.home]\nresource_managers = ["{home.addresses["http"]}"]\n'
        f'scheduler = ["{HOST}:{port}"]\n'
    )
    gateway = Gateway(folder / "gateway", [f"--config={config}"])
    try:
        usage = Usage(gateway.process.pid)
        idle, relay = usage.megabytes(), int(gateway.addresses["scheduler"].rpartition(":")[2])
        print(f"| {count} masters | All connected in | Median round trip | 99th percentile |")
        print("|---|---|---|---|")
        print(f"| Direct | {await run(port, [None] * count, seconds)} |")
        print(f"| Relayed | {await run(relay, applications, seconds)} |")
        print(
            f"\nGateway memory: {idle} MB idle, {usage.peak_megabytes()} MB at most. "
            f"Its CPU time: {usage.cpu_seconds():.1f} s for {count * seconds} heartbeats."
        )
    finally:
        gateway.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the scheduler relay.")
    parser.add_argument("--masters", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=20)
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        home = Server(
            folder / "home",
            [
                "sim",
                f"--http={HOST}:0",
                "--nodes=w[1-100]= res=65536:64",
                f"--running={arguments.masters}",
            ],
        )
        try:
            asyncio.run(measure(folder, home, arguments.masters, arguments.seconds))
        finally:
            home.kill()


if __name__ == "__main__":
    main()
