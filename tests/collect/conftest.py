import http.client
import json
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

WORDS = ["cat", "dog", "<b>oak</b>", "elm, old", "=bus", "</script>car"]


class Server:
    """`oddleaf collect` in a process of its own, on a free port of this machine."""

    def __init__(self, folder, *options, port=0):
        self.store = folder / "answers.sqlite"
        command = [
            sys.executable,
            "-m",
            "oddleaf",
            "collect",
            "items.txt",
            "--port",
            str(port),
            *options,
        ]
        self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        self.link, self.owner_link = (self.process.stdout.readline().split()[1] for _ in range(2))
        self.port = urlsplit(self.link).port

    def request(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        try:
            connection.request(
                "POST" if data else "GET",
                path,
                data,
                {"Content-Type": "application/json"} | headers,
            )
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def post(self, route, participant="p1", **body):
        status, data = self.request(f"/{route}", {"participant": participant} | body)
        assert status == 200, data
        return json.loads(data)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def serve(tmp_path):
    (tmp_path / "items.txt").write_text("\n".join(WORDS))
    started = []

    def start(*options, port=0):
        started.append(Server(tmp_path, *options, port=port))
        return started[-1]

    yield start
    for server in started:
        if server.process.returncode is None:
            server.kill()
