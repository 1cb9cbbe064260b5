#!/usr/bin/python3
import asyncio
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy


def square(number):
    return number * number


async def answer(reader, writer):
    writer.write(await reader.readline())
    writer.close()


async def echo():
    server = await asyncio.start_server(answer, "127.0.0.1", 0)
    reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
    child = await asyncio.create_subprocess_exec("echo", "echo", stdout=asyncio.subprocess.PIPE)
    writer.write((await child.communicate())[0])
    return (await reader.readline()).decode().strip()


if __name__ == "__main__":
    with ThreadPoolExecutor(32) as threads:
        print("threads", sum(threads.map(int, range(100))))
    print("asyncio", asyncio.run(echo()))
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(method, sum(pool.map(square, range(10))))
    ones = numpy.ones((300, 300))
    print("numpy", int((ones @ ones).sum()))
