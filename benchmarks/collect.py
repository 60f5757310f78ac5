"""Two hundred simulated participants answer at once on loopback, until the server is killed."""

import asyncio
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
from common import finish, row, table, target

from oddleaf.simulate import random_tree

PEOPLE, ITEMS, SECONDS = 200, 200, 90
THINKING = 1.0  # seconds on average, which is quicker than people are
SETTINGS = 'items = "items.txt"\nper_person = 200\npractice = 3\ncatch = 5\nfixed = 10\n'
HEAD = (
    "POST /{} HTTP/1.1\r\nHost: localhost\r\n"
    "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n"
)


async def participate(number, port, truth, acknowledged):
    """Adds the ticket of each acknowledged answer, with the wait for that."""
    rng = np.random.default_rng(number)
    await asyncio.sleep(rng.uniform(0, THINKING))
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    route, body = "question", {}
    with suppress(OSError, asyncio.IncompleteReadError), closing(writer):
        while True:
            start, data = time.perf_counter(), json.dumps(body | {"link": f"PROLIFIC_PID={number}"})
            writer.write((HEAD.format(route, len(data)) + data).encode())
            head = await reader.readuntil(b"\r\n\r\n")
            state = json.loads(await reader.readexactly(int(re.search(rb"length: (\d+)", head)[1])))
            if body:
                acknowledged.append((body["ticket"], time.perf_counter() - start))
            three = [item["name"] for item in state["items"]]
            odd = min(three, key=three.count) if len(set(three)) < 3 else truth.predict([three])[0]
            odd = (three.index(odd) + int(rng.choice(3, p=[0.9, 0.05, 0.05]))) % 3
            pause = rng.uniform(0.2, 1.8) * THINKING
            route = "answer"
            body = {"ticket": state["ticket"], "odd": odd, "milliseconds": round(1000 * pause)}
            await asyncio.sleep(pause)


async def watch(owner, server):
    """Look at the owner's page as its script does, and then kill the server. Returns the numbers of
    answers behind the trees that the page showed."""
    trees, end = set(), time.monotonic() + SECONDS
    while time.monotonic() < end:
        await asyncio.sleep(3)
        page = await asyncio.to_thread(lambda: urlopen(owner).read().decode())
        assert " failed at " not in page
        trees.update(map(int, re.findall(r"answers=(\d+)", page)))
    server.kill()
    return sorted(trees)


async def main(folder):
    truth, acknowledged = random_tree(ITEMS), []
    truth.predict([[0, 1, 2]])
    (folder / "items.txt").write_text("\n".join(truth.names))
    (folder / "study.toml").write_text(SETTINGS)
    command = [sys.executable, "-m", "oddleaf", "collect", "study.toml", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            link, owner = (server.stdout.readline().split()[1] for _ in range(2))
            urlopen(link).close()
            port = urlsplit(link).port
            people = (participate(number, port, truth, acknowledged) for number in range(PEOPLE))
            trees, *_ = await asyncio.gather(watch(owner, server), *people)
        finally:
            server.kill()
    tickets, waits = zip(*acknowledged, strict=True)
    with closing(sqlite3.connect(folder / "answers.sqlite")) as store:
        stored = [ticket for [ticket] in store.execute("SELECT ticket FROM answers")]
    once = len(set(stored)) == len(stored) and set(tickets) <= set(stored)
    table("Acknowledged", "Stored", "Each once", "Median wait, ms", "95%", "99%", "Longest")
    row(len(tickets), len(stored), once, *np.round(1000 * np.quantile(waits, [0.5, 0.95, 0.99, 1])))
    print(f"\nThe owner's page showed trees from these numbers of answers: {trees}")
    target("95th percentile under 100 ms", np.quantile(waits, 0.95) < 0.1)
    target("refits ran meanwhile", len(trees) > 1)
    target("every acknowledged answer is there once", once)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
    finish()
