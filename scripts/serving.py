"""Running `exner serve` and calling it, for its benchmarks and its tests."""

import http.client
import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


class Server:
    """On a free port of loopback. As a context manager, it stops at the end."""

    def __init__(
        self, program: Path, *flags: object, wait: bool = True, **environment: str
    ) -> None:
        command = [str(program), "serve", "--port", "0", "--quiet", *map(str, flags)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, env=os.environ | environment, text=True
        )
        assert self.process.stdout
        self.url = self.process.stdout.readline().strip().rstrip("/")
        self.process.stdout.close()
        self.port = urlsplit(self.url).port or 0
        while wait:
            if self.process.poll() is not None:
                raise RuntimeError(f"the server ended with status {self.process.returncode}")
            with suppress(ConnectionError):
                wait = self.call("GET", "/health")[0] != 200
            time.sleep(0.01)

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def call(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> tuple[int, Any]:
        """The status and the reply. A body of bytes goes as it is."""
        connection = self.connect()
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, data, headers or {})
            reply = connection.getresponse()
            is_json = reply.getheader("Content-Type") == "application/json"
            return reply.status, json.load(reply) if is_json else reply.read().decode()
        finally:
            connection.close()

    def ask(self, method: str, path: str, body: Any = None) -> Any:
        """The reply, which must be no error."""
        status, reply = self.call(method, path, body)
        if status >= 300:
            raise RuntimeError(f"{method} {path}: {status} {reply}")
        return reply

    def metric(self, name: str) -> int:
        lines = self.ask("GET", "/metrics").splitlines()
        return next(int(line.split()[-1]) for line in lines if line.startswith(f"exner_{name} "))

    def memory(self) -> float:
        """Resident MiB."""
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *error: object) -> None:
        if self.process.poll() is None:
            self.process.terminate()
            if self.process.wait() != 0:
                raise RuntimeError(f"the server ended with status {self.process.returncode}")
