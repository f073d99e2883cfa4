"""Python of many shapes, for a profiler to look at: python_shapes.py SHAPE. It runs on 3.9 and later."""

import asyncio
import ctypes
import functools
import hashlib
import multiprocessing
import os
import sys
import threading
import time
import zlib

BLOCK = bytes(range(256)) * 40
SECONDS = float(os.environ.get("SHAPE_SECONDS", 0.25))


def repeat(*steps):
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        for step in steps:
            step()


def check():
    return zlib.crc32(BLOCK * 40)  # line of check


def digest():
    return hashlib.pbkdf2_hmac("sha1", b"a", b"b", 200)


class Counter:
    def __init__(self):
        total = 0
        for number in range(2000): total += number * number % 7  # noqa: E701 line of Counter


def pairs():
    repeat(check, digest, Counter)


def callback():
    def größe(left, right):
        check()
        return left[0] - right[0]

    pointer = ctypes.POINTER(ctypes.c_int)
    compare = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(größe)
    repeat(lambda: ctypes.CDLL(None).qsort((ctypes.c_int * 3)(3, 1, 2), 3, 4, compare))


def threads():
    workers = [threading.Thread(target=repeat, args=(step,)) for step in (check, digest)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def processes():
    for method, step in (("fork", check), ("spawn", digest)):
        worker = multiprocessing.get_context(method).Process(target=repeat, args=(step,))
        worker.start()
        worker.join()


def coroutines():
    async def inner():
        await asyncio.sleep(0)
        repeat(check)

    async def outer():
        await inner()

    asyncio.run(outer())


def deep():
    def descend(depth):
        return sum(map(descend, [depth - 1])) if depth else repeat(check) or 0

    descend(150)


def reused():
    """Each function dies before the next is made, which then gets its addresses."""
    def run_once(name, callee):
        space = dict(check=check, digest=digest)
        exec(f"def {name}(): {callee}(); {callee}(); {callee}()", space)
        space.pop(name)()

    repeat(lambda: run_once("made_" + "check".upper(), "check"), lambda: run_once("made_" + "other".upper(), "digest"))


def kernel():
    def read_zeros():
        os.preadv(zeros, [room], 0)

    def read_noise():
        os.preadv(noise, [memoryview(room)[:50000]], 0)

    zeros, noise, room = os.open("/dev/zero", os.O_RDONLY), os.open("/dev/urandom", os.O_RDONLY), bytearray(4 << 20)
    repeat(read_zeros, read_noise)


def waits():
    def nap(seconds):
        time.sleep(seconds)

    def brief():
        nap(0.15)

    def lengthy():
        nap(0.45)

    brief(), lengthy(), brief()


def forever():
    print("running", flush=True)
    while True:
        pairs()


def interrupted():
    """Prints how many calls of the C library failed that nothing should have interrupted."""
    library, failures = ctypes.CDLL(None), []
    repeat(functools.partial(sum, range(300)), lambda: library.usleep(1) and failures.append(1))
    print(len(failures))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
