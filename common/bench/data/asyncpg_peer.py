"""Usage: asyncpg_peer.py URL SECONDS. One row by key on asyncpg's pool, which also resets."""

import asyncio
import sys
import time

import asyncpg  # type: ignore[import]


async def rate(url: str, seconds: float) -> float:
    async with asyncpg.create_pool(url, min_size=1) as pool:

        async def read_one() -> None:
            rows = await pool.fetch("SELECT id, name FROM items WHERE id = $1", 1)
            if [row[0] for row in rows] != [1]:
                raise RuntimeError("a wrong result")

        await read_one()
        count = 0
        start = time.monotonic()
        while (elapsed := time.monotonic() - start) < seconds:
            await read_one()
            count += 1
        return count / elapsed


print("rate:", asyncio.run(rate(sys.argv[1], float(sys.argv[2]))))
