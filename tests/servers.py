"""Fixtures of FTP, HTTP and S3 servers on loopback, which count the bytes that they serve and can be made to fail.

`server.publish(folder)` returns the URL of that folder's files. Logins are dummies, and are put in the environment.
"""

import json
import logging
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

LOOPBACK = "127.0.0.1"
USER, PASSWORD = "dummy-user", "dummy-secret"


@dataclass
class Server:
    root: Path | None = None
    url: str = ""
    served: int = 0
    """Bytes of files' content sent so far."""
    requests: int = 0
    faults: int = 0
    """How many of the next requests for a file or a listing fail."""
    cuts: int = 0
    """How many of the next downloads break off half way (FTP and HTTP)."""
    modern: bool = True
    """Whether FTP has MLSD, and HTTP has ranges."""

    def publish(self, folder):
        name = uuid.uuid4().hex[:8]
        shutil.copytree(folder, self.root / name)
        return f"{self.url}/{name}"

    def fails(self):
        self.requests += 1
        self.faults -= 1
        return self.faults >= 0

    def breaks_off(self):
        self.cuts -= 1
        return self.cuts >= 0


class Bucket(Server):
    def publish(self, folder, public=False):
        name = uuid.uuid4().hex[:8]
        for path in sorted(Path(folder).rglob("*")):
            if path.is_file():
                key = f"{name}/{path.relative_to(folder)}"
                access = {"ACL": "public-read"} if public else {}
                self.client.put_object(Bucket=self.url.removeprefix("s3://"), Key=key, Body=path.read_bytes(), **access)
        return f"{self.url}/{name}"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def serving(server):
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"{LOOPBACK}:{server.server_address[1]}"
    finally:
        server.shutdown()
        server.server_close()


@pytest.fixture
def ftp_server(tmp_path_factory, monkeypatch):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import DTPHandler, FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer

    state = Server(tmp_path_factory.mktemp("ftp"))

    class Data(DTPHandler):
        def __init__(self, connection, control):
            # The kernel would otherwise accept up to a megabyte that it never sends, and `served` would count it.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**14)
            super().__init__(connection, control)

        def send(self, data):
            if self.file_obj and self.tot_bytes_sent and state.breaks_off():
                self._resp = ("426 Connection lost.", logging.debug)
                self.close()
                return 0
            sent = super().send(data)
            state.served += sent if self.file_obj else 0
            return sent

    class Control(FTPHandler):
        authorizer = DummyAuthorizer()
        dtp_handler = Data
        use_sendfile = False
        auth_failed_timeout = 0

        def process_command(self, command, *arguments, **options):
            if command == "MLSD" and not state.modern:
                self.respond("500 Unknown command.")
            elif command in ("RETR", "MLSD", "LIST") and state.fails():
                self.respond("451 Local error in processing.")
            else:
                super().process_command(command, *arguments, **options)

    Control.authorizer.add_user(USER, PASSWORD, str(state.root))
    monkeypatch.setenv("FSSPEC_FTP_USERNAME", USER)
    monkeypatch.setenv("FSSPEC_FTP_PASSWORD", PASSWORD)
    server, stopped = FTPServer((LOOPBACK, 0), Control, ioloop=IOLoop()), threading.Event()

    def serve():
        while not stopped.is_set():
            server.ioloop.loop(0.02, blocking=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    state.url = f"ftp://{LOOPBACK}:{server.address[1]}"
    yield state
    stopped.set()
    thread.join()


@pytest.fixture
def http_server(tmp_path_factory):
    state = Server(tmp_path_factory.mktemp("http"))

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            path = Path(self.translate_path(self.path))
            if state.fails():
                self.send_error(503)
            elif path.is_file():
                self.send_file(path, path.stat())
            else:
                super().do_GET()

        def send_file(self, path, status):
            span = state.modern and re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            start, size = int(span[1]) if span else 0, status.st_size
            end = max(start, min(size, int(span[2]) + 1) if span and span[2] else size)
            self.send_response(200 if not span else 206 if start < size else 416)
            if span:
                self.send_header("Content-Range", f"bytes {f'{start}-{end - 1}' if start < size else '*'}/{size}")
            self.send_header("Content-Length", end - start)
            self.send_header("ETag", f'"{status.st_mtime_ns}"')
            self.end_headers()
            with path.open("rb") as file:
                file.seek(start)
                content = file.read((end - start) // (2 if state.breaks_off() else 1))
            state.served += len(content)
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with serving(ThreadingHTTPServer((LOOPBACK, 0), partial(Handler, directory=state.root))) as address:
        state.url = f"http://{address}"
        yield state


@pytest.fixture
def aws_environment(monkeypatch):
    """Dummy keys, no profile and no metadata address; and nothing is remembered from another test's server."""
    import s3fs

    from fireproc.store import remote

    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_S3"))]:
        monkeypatch.delenv(name)
    settings = {"ACCESS_KEY_ID": USER, "SECRET_ACCESS_KEY": PASSWORD, "EC2_METADATA_DISABLED": "true"}
    settings |= {"DEFAULT_REGION": "us-east-1", "CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull}
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    s3fs.S3FileSystem.clear_instance_cache()
    remote._has_aws_account.cache_clear()


def new_bucket(state, address, monkeypatch):
    import boto3

    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{address}")
    name = f"bucket-{uuid.uuid4().hex[:8]}"
    state.url, state.client = f"s3://{name}", boto3.Session().client("s3")
    state.client.create_bucket(Bucket=name)
    return state


@pytest.fixture
def s3_server(aws_environment, monkeypatch):
    """An empty bucket at `.url` on moto."""
    from moto.server import create_backend_app
    from werkzeug.serving import make_server

    state, moto = Bucket(), create_backend_app("s3")

    def application(environ, respond):
        if state.fails():
            respond("500 Internal Server Error", [("Content-Length", "0")])
            return []
        body = b"".join(moto(environ, respond))
        state.served += len(body) if environ["REQUEST_METHOD"] == "GET" and "list-type" not in environ["RAW_URI"] else 0
        return [body]

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with serving(make_server(LOOPBACK, 0, application, threaded=True)) as address:
        yield new_bucket(state, address, monkeypatch)


@pytest.fixture(params=["ftp", "http", "s3"])
def server(request):
    """Each of the three in turn."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    """The address of SeaweedFS's S3 gateway, if `weed` is on the PATH."""
    if not shutil.which("weed"):
        yield None
        return
    folder = tmp_path_factory.mktemp("seaweedfs")
    user = {"name": USER, "credentials": [{"accessKey": USER, "secretKey": PASSWORD}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = {"dir": folder, "ip": LOOPBACK, "ip.bind": LOOPBACK, "master.telemetry": "false", "s3.port.iceberg": 0}
    flags |= {"s3": "true", "s3.config": folder / "s3.json", "volume.max": 1000, "master.volumeSizeLimitMB": 64}
    words = ["weed", "server", *(f"-{flag}={value}" for flag, value in (flags | ports).items())]
    with (folder / "log").open("w") as log, subprocess.Popen(words, cwd=folder, stdout=log, stderr=log) as process:
        try:
            wait_until(lambda: listens(ports["s3.port"]))
            yield f"{LOOPBACK}:{ports['s3.port']}"
        finally:
            process.kill()


@pytest.fixture
def object_store(request, seaweedfs, aws_environment, monkeypatch):
    """An empty bucket at `.url`: on SeaweedFS where that is installed, and otherwise on moto. It counts nothing."""
    return new_bucket(Bucket(), seaweedfs, monkeypatch) if seaweedfs else request.getfixturevalue("s3_server")
