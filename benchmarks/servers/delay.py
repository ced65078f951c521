"""A loopback proxy that makes each round trip longer. Arguments: PORT TARGET_PORT SECONDS."""

import asyncio
import sys
from contextlib import suppress

port, target, latency = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])


async def relay(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
    loop = asyncio.get_running_loop()
    with suppress(ConnectionError):
        while data := await source.read(1 << 20):
            loop.call_later(delay, sink.write, data) if delay else sink.write(data)
    loop.call_later(delay, sink.close)


async def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    replies, requests = await asyncio.open_connection("127.0.0.1", target)
    await asyncio.gather(relay(reader, requests, latency), relay(replies, writer, 0))


async def main() -> None:
    server = await asyncio.start_server(connected, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


asyncio.run(main())
