"""Fifty simulated participants answer at once on loopback, until the server is killed."""

import http.client
import json
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from common import finish, row, table, target

from oddleaf.simulate import random_tree

PEOPLE, SECONDS, THINKING = 50, 30, 0.5


def participate(number, port, truth):
    """Each wait for a question, and the tickets of the acknowledged answers."""
    rng, connection = np.random.default_rng(number), http.client.HTTPConnection("127.0.0.1", port)
    route, body, waits, acknowledged = "/question", {}, [], []
    with suppress(OSError, http.client.HTTPException):
        while True:
            start, data = time.perf_counter(), json.dumps(body | {"participant": f"p{number}"})
            connection.request("POST", route, data.encode(), {"Content-Type": "application/json"})
            state = json.loads(connection.getresponse().read())
            waits.append(time.perf_counter() - start)
            acknowledged += [body["ticket"].split(".")[0]] if body else []
            three = [item["name"] for item in state["items"]]
            odd = (
                three.index(truth.predict([three])[0]) + int(rng.choice(3, p=[0.9, 0.05, 0.05]))
            ) % 3
            route, body = "/answer", {"ticket": state["ticket"], "odd": odd}
            time.sleep(rng.uniform(0.2, 1.8) * THINKING)
    return waits, acknowledged


def main(folder):
    truth = random_tree(200)
    truth.predict([[0, 1, 2]])
    (folder / "items.txt").write_text("\n".join(truth.names))
    command = [sys.executable, "-m", "oddleaf", "collect", "items.txt", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            link, owner = (server.stdout.readline().split()[1] for _ in range(2))
            urlopen(link).close()
            pool, port = ThreadPoolExecutor(PEOPLE), int(link.split(":")[2].strip("/"))
            running = [pool.submit(participate, number, port, truth) for number in range(PEOPLE)]
            time.sleep(SECONDS)
            with urlopen(owner) as response:
                status = re.search(r"[\d,]+ answers from[^<]*", response.read().decode())[0]
        finally:
            server.kill()
    waits, tickets = ([x for done in running for x in done.result()[k]] for k in range(2))
    with closing(sqlite3.connect(folder / "answers.sqlite")) as store:
        stored = [ticket for [ticket] in store.execute("SELECT ticket FROM answers")]
    once = len(set(stored)) == len(stored) and set(tickets) <= set(stored)
    table("Acknowledged", "Stored", "Each once", "Median wait, ms", "99th percentile", "Longest")
    row(len(tickets), len(stored), once, *np.round(1000 * np.quantile(waits, [0.5, 0.99, 1])))
    print(f"\nThe owner's page: {status}")
    target("99th percentile under 200 ms", np.quantile(waits, 0.99) < 0.2)
    target("every acknowledged answer is there once", once)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
