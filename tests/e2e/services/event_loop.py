"""An asyncio server with the same endpoints as event_loop.js."""

import asyncio
import sys

ADDRESS, UPSTREAM = (address.split(":") for address in sys.argv[1:])
turn = asyncio.Lock()
waiting_for_timer = []


async def call(style):
    reader, writer = await asyncio.open_connection(*UPSTREAM)
    writer.write(f"GET /from/{style} HTTP/1.1\r\nHost: back\r\nConnection: close\r\n\r\n".encode())
    await reader.read()
    writer.close()


async def timer():
    while True:
        await asyncio.sleep(0.01)
        if waiting_for_timer:
            await call("timer")
            waiting_for_timer.pop().set()


async def handle(path):
    style = path.removeprefix("/via/")
    if path == "/idle":
        waiting_for_timer.append(event := asyncio.Event())
        await event.wait()
    elif style == "queued":
        async with turn:
            await call(style)
    else:
        if style == "delayed":
            await asyncio.sleep(0.003)
        await call(style)


async def serve(reader, writer):
    try:
        while True:
            await handle((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
    except asyncio.IncompleteReadError:
        writer.close()


async def main():
    await asyncio.start_server(serve, *ADDRESS)
    await timer()


asyncio.run(main())
