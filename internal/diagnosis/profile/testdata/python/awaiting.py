import asyncio
import hashlib
import os
import sys

# A program that starts and ends during the profile must not be waited for.
helpers: list[object] = []


async def price() -> None:
    hashlib.pbkdf2_hmac("sha256", b"a", b"b", 20_000)  # cpu
    await asyncio.sleep(0.02)  # wait


async def handle(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await reader.read(4096)
    if os.environ.get("FAULT"):
        await price()
    if os.path.exists(os.environ["LOADGATE_PROFILE_DIR"] + "/order") and not helpers:
        helpers.append(await asyncio.create_subprocess_exec(sys.executable, "-c", "import time; time.sleep(0.2)"))
    writer.write(b"HTTP/1.0 204 No Content\r\n\r\n")
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(handle, "127.0.0.1", int(os.environ["PORT"]))
    await server.serve_forever()


asyncio.run(main())
