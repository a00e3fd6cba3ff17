"""The connection that serves this whole process."""

from __future__ import annotations

import os
import threading

from ._binary import command
from ._connection import Connection

_connection: Connection | None = None
# Made at first use, so after gevent's patching, and for each process, since a fork copies a lock that is held.
_locks: dict[int, threading.Lock] = {}


def shared() -> Connection:
    """Starts `keyway rpc` at first use, after a fork, and after it has died."""
    global _connection
    if (current := _connection) and current.process.is_running():
        return current
    with _locks.setdefault(os.getpid(), threading.Lock()):
        if _connection and not _connection.process.is_running():
            _connection.process.stop()
            _connection = None
        _connection = _connection or Connection(command())
        return _connection
