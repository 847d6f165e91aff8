"""A model over HTTP. It needs the extra `serve`, and never imports torch."""

import os
import socket
from contextlib import ExitStack
from functools import partial
from ipaddress import ip_address
from typing import Any

import uvicorn

from gtnrec.core import threads
from gtnrec.core.arguments import argument, check_number, naming_flags
from gtnrec.core.console import Console
from gtnrec.core.errors import InputError
from gtnrec.io.files.scratch import scratch_folder
from gtnrec.serve.app import make_app
from gtnrec.serve.shared import Shared
from gtnrec.serve.watch import Files, Watcher
from gtnrec.serve.workers import run_workers

TOKEN_VARIABLE = "GTNREC_TOKEN"
# An access log would record whose lists were asked for.
UVICORN: dict[str, Any] = {"log_level": "warning", "access_log": False, "timeout_graceful_shutdown": 5}


def serve(files: Files, host: str, port: int, workers: int, console: Console) -> None:
    """Answer requests until the process is told to stop."""
    check_number("port", port, 0, 65_535)
    check_number("workers", workers, 1, 256)
    if workers > 1 and not hasattr(socket, "send_fds"):
        raise InputError(f"{argument('workers')} above 1 needs Linux or macOS.")
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except OSError, UnicodeError:
        raise InputError(f"{argument('host', host)} is not an address or a name of one.") from None
    is_loopback, token = ip_address(address[0]).is_loopback, os.environ.get(TOKEN_VARIABLE, "").strip()
    if not is_loopback and not token:
        raise InputError(
            f"Lists reveal what people took, so listening on {host} needs a bearer token. "
            f"Set {TOKEN_VARIABLE} to a long random secret."
        )
    name = f"[{address[0]}]" if family == socket.AF_INET6 else str(address[0])
    # A web page can reach loopback through a name of its own, which then shows in the Host header.
    hosts = ["localhost", "127.0.0.1", "[::1]", name, host] if is_loopback else ["*"]
    app_of = partial(make_app, hosts=hosts, token=token, has_workers=workers > 1)
    with ExitStack() as stack:
        # A request is one core's work, and waking BLAS's other threads for it costs more than they save.
        stack.enter_context(threads.limit(1))
        folder = stack.enter_context(scratch_folder()) if workers > 1 else None
        watcher = stack.enter_context(Watcher(files, console, Shared(folder) if folder else None))
        try:
            listener = socket.create_server(address, family=family)
        except OSError as error:
            raise InputError(
                f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}."
            ) from None
        # asyncio sets this only on sockets of its own making. Without it each answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        console.print(f"Serving {files.model} at http://{name}:{listener.getsockname()[1]}")
        if folder:
            run_workers(workers, folder, app_of, listener, **UVICORN)
            return
        with naming_flags(False):  # answers name the parameters of a request
            uvicorn.Server(uvicorn.Config(app_of(watcher), **UVICORN)).run([listener])
