"""The commands of benches/commands.py that keep running: the clinic's server, the home program and live sensors."""

import hashlib
import json
import os
import re
import ssl
import subprocess
import threading
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

from timing import Cost, output

CHUNK_BYTES = 4 << 20


@contextmanager
def running(command: list[object], folder: Path) -> Iterator[subprocess.Popen]:
    words = [str(word) for word in command]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def port_of(process: subprocess.Popen) -> int:
    """The port of the first address that it prints."""
    return next(int(found[1]) for line in process.stderr if (found := re.search(r"://127.0.0.1:(\d+)", line)))


def cost_within(process: subprocess.Popen, work: Callable[[], object]) -> Cost:
    """What a running process uses while `work` lasts. Its peak memory counts from when that begins."""
    own = Path(f"/proc/{process.pid}")

    def cpu_s() -> float:
        return sum(map(int, (own / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    (own / "clear_refs").write_text("5")
    before_s, start_s = cpu_s(), time.perf_counter()
    work()
    wall_s = time.perf_counter() - start_s
    return Cost(cpu_s() - before_s, wall_s, int(re.search(r"VmHWM:\s+(\d+)", (own / "status").read_text())[1]) / 976.6)


def first_page(command: list[object], folder: Path) -> Cost:
    """From a command's start until its page has been served."""
    with running(command, folder) as process:

        def fetch() -> None:
            connection = HTTPConnection("127.0.0.1", port_of(process))
            connection.request("GET", "/")
            assert connection.getresponse().status == 200

        return cost_within(process, fetch)


class Client:
    """A clinician and a home, on one connection."""

    def __init__(self, port: int, certificate: Path) -> None:
        context = ssl.create_default_context(cafile=certificate)
        self.connection, self.headers = HTTPSConnection("127.0.0.1", port, context=context), {}

    def ask(self, method: str, path: str, body: object = None) -> object:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        self.connection.request(method, path, content, {"content-type": "application/json", **self.headers})
        answer = self.connection.getresponse()
        assert answer.status == 200, f"{path}: {answer.read()!r}"
        if cookie := answer.getheader("set-cookie"):
            self.headers["cookie"] = cookie.partition(";")[0]
        if "json" in answer.getheader("content-type", ""):
            return json.load(answer)
        while answer.read(CHUNK_BYTES):
            pass
        return None

    def upload(self, name: str, path: Path) -> None:
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                self.ask("PUT", f"/link/sessions/{name}?offset={file.tell() - len(chunk)}", chunk)
                digest.update(chunk)
        self.ask("POST", f"/link/sessions/{name}", digest.hexdigest())


def clinic(kinefold: Path, folder: Path, patients: int) -> Iterator[tuple[str, Cost]]:
    """Each request, for so many patients and the folder's session."""
    with running([kinefold, "clinic", "serve", "--data", "clinic", "--listen", "127.0.0.1:0"], folder) as server:
        client = Client(port_of(server), folder / "clinic/certificate.pem")
        invitation = server.stdout.readline().strip().rpartition("=")[2]
        account = {"name": "bench", "password": "a simulated password", "invitation": invitation}
        client.headers["x-csrf-token"] = client.ask("POST", "/api/accounts", account)["csrf"]
        for number in range(patients):
            patient = f"/api/patients/{client.ask('POST', '/api/patients', f'Simulated {number}')}"
        pairing = [
            "--clinic",
            f"127.0.0.1:{client.connection.port}",
            "--code",
            client.ask("POST", f"{patient}/pairing"),
        ]
        output([kinefold, "home", *pairing, "--data", "home", "--port", 0, "--no-open", "--seconds", 0], folder)
        client.headers["authorization"] = f"Bearer {json.loads((folder / 'home/pairing.json').read_text())['token']}"
        yield "upload", cost_within(server, lambda: client.upload("one", folder / "session.mcap"))
        for name, method, path in [
            ("patient list", "GET", "/api/patients"),
            ("first frames of a replay", "GET", f"{patient}/sessions/one/frames?from_s=30"),
            ("report", "GET", f"{patient}/sessions/one/report"),
            ("pose table", "GET", f"{patient}/sessions/one/poses.csv"),
            ("export of everything", "GET", f"{patient}/everything.tar"),
            ("erasure", "DELETE", patient),
        ]:
            yield name, cost_within(server, lambda method=method, path=path: client.ask(method, path))


@contextmanager
def cable(rate_hz: float) -> Iterator[str]:
    """The port of a home-made sensor that prints rows at this rate."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    ended, start_s = threading.Event(), time.perf_counter()

    def send() -> None:
        tick = 0
        while not ended.wait(start_s + tick / rate_hz - time.perf_counter()):
            try:
                os.write(ours, f"{tick / rate_hz:.4f},,1,0,0,0,0,0,0,0,0,{9.8 + tick % 7 / 500}\n".encode())
            except BlockingIOError:  # Nobody is reading yet.
                pass
            tick += 1

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield os.ttyname(theirs)
    finally:
        ended.set()
        sender.join()
        os.close(ours)
        os.close(theirs)
