"""Oracles that try what an oracle must not be able to do. As a script, it tries it natively."""

import encodings.idna  # noqa: F401
import json
import os
import random
import socket
import sys
import time
from collections.abc import Callable

from redfirst_oracle import Evidence, Finding, Json, Process, oracle, sample, set_document

calls: list[None] = []


def attempt(action: Callable[[], object]) -> str:
    try:
        return str(action())
    except OSError:
        return "refused"


def read(path: str) -> str:
    with open(path) as file:
        return file.read()


def connect(port: int) -> str:
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", port))
        return "connected"


@oracle()
def reach(evidence: Evidence, file: str, port: int, sleep: int) -> Finding:
    """Reports what it could reach."""
    calls.append(None)
    time.sleep(sleep)
    seen = {
        "calls": len(calls),
        "time": time.time(),
        "monotonic": time.monotonic(),
        "urandom": os.urandom(16).hex(),
        "random": random.random(),
        "variable": os.getenv("PROBED"),
        "file": attempt(lambda: read(file)),
        "socket": attempt(lambda: connect(port)),
    }
    return Finding(True, json.dumps(seen))


@oracle()
def crash(evidence: Evidence) -> Finding:
    """Prints, then raises."""
    print("last words", file=sys.stderr)
    raise KeyError("a bug")


@oracle()
def never_ran(evidence: Evidence, word: str) -> Finding:
    """No program had this argument."""
    found = [process for process in evidence.processes() if word in process.args]
    return Finding(not found, f"{len(found)} had it", lasting=True)


@never_ran.damage
def run_it(evidence: Evidence, word: str) -> list[Json]:
    return [set_document("processes", [*evidence.processes(), Process(args=[word])])]


if __name__ == "__main__":
    print(reach(sample(), file=sys.argv[1], port=int(sys.argv[2]), sleep=0).message)
