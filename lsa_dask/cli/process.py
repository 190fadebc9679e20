"""The life of a command's process: a quick start, a prompt stop on a signal, and a quick end."""

import atexit
import gc
import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from types import FrameType, ModuleType

from lsa_dask.cli.terminal import tell

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# How long a stopping job may stay in one place before it is pushed on.
PATIENCE_SECONDS = 3.0


def import_api() -> ModuleType:
    """Import the API and its libraries, whose objects live to the end and are not worth collecting."""
    if "lsa_dask.api" in sys.modules:
        return sys.modules["lsa_dask.api"]
    gc.disable()
    import yaml

    # Dask parses its defaults as it is imported, which takes 20 ms less through libyaml.
    loaders, slow = vars(yaml), yaml.SafeLoader
    loaders["SafeLoader"] = loaders.get("CSafeLoader", slow)
    try:
        return import_module("lsa_dask.api")
    finally:
        loaders["SafeLoader"] = slow
        gc.freeze()
        gc.enable()


def own(command: Callable[[], int]) -> None:
    """Run a command as the whole of this process, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Arrow's C++ side ignores the pool that a job sets, and its own would keep some 60 MB to the end.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    status = 1
    # Registered first, so it runs after the libraries' handlers: only the freeing of modules is skipped.
    atexit.register(lambda: _leave(status))
    stop = _Stop()
    try:
        status = command()
        stop.disarm()
    except KeyboardInterrupt:
        stop.disarm()
        tell("lsa-dask: stopped. Run the same command again to finish the job.")
        status = 128 + stop.number
    if status:
        # Python waits for busy threads before it exits, but nobody wants their results now.
        timer = threading.Timer(1.0, _leave, [status])
        timer.daemon = True
        timer.start()
    sys.exit(status)


def _leave(status: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):  # closed, or never open
            stream.flush()
    os._exit(status)


class _Stop:
    """Turns Ctrl-C and SIGTERM into KeyboardInterrupt, so that leases and clusters are given back."""

    def __init__(self) -> None:
        self.number: int = signal.SIGINT
        self._armed = True
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        for number in STOP_SIGNALS:
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._interrupt)
        threading.Thread(target=self._watch, name="lsa-dask-stop", daemon=True).start()

    def disarm(self) -> None:
        self._armed = False

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self._armed:
            self.number = number
            raise KeyboardInterrupt

    def _watch(self) -> None:
        """Insist: a handler cannot run inside a kernel, and a compiler callback can swallow its exception."""
        while (number := self._reader.recv(1)[0]) not in STOP_SIGNALS:
            pass
        time.sleep(PATIENCE_SECONDS)
        os.kill(os.getpid(), number)
        time.sleep(PATIENCE_SECONDS)
        os._exit(128 + number)
