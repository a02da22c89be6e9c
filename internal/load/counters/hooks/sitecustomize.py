"""Loaded by loadgate before the service, to log sqlite3's statements while it counts them."""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import json
import os
import sys
import time
from typing import Any

LOG_PATH = os.environ.get("LOADGATE_STATEMENT_LOG", "")
FACTORY_POSITION = 5  # Among the arguments of sqlite3.connect.

checked_at = float("-inf")
log_exists = False


def counting() -> bool:
    global checked_at, log_exists
    if time.monotonic() - checked_at > 0.04:
        checked_at, log_exists = time.monotonic(), os.path.exists(LOG_PATH)
    return log_exists


def log(**entry: object) -> None:
    try:
        descriptor = os.open(LOG_PATH, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, (json.dumps(entry) + "\n").encode())
        finally:
            os.close(descriptor)
    except OSError:
        pass


def hook_sqlite() -> None:
    import sqlite3

    class Connection(sqlite3.Connection):
        """Traces only while loadgate counts: a trace callback can deadlock threads that share a connection."""

        _loadgate_tracing = False
        _loadgate_last = ""

        def _loadgate_trace(self, sql: str) -> None:
            # SQLite reports a statement again for each trigger that it fires.
            if sql != self._loadgate_last:
                self._loadgate_last = sql
                log(sql=sql)

        def _loadgate_follow(self) -> bool:
            if counting() != self._loadgate_tracing:
                self._loadgate_tracing = not self._loadgate_tracing
                self.set_trace_callback(self._loadgate_trace if self._loadgate_tracing else None)
            return self._loadgate_tracing

        def cursor(self, factory: Any = sqlite3.Cursor) -> sqlite3.Cursor:
            if self._loadgate_follow() and isinstance(factory, type):
                factory = watched_cursor(factory)
            return super().cursor(factory)

        def execute(self, *args: Any) -> sqlite3.Cursor:
            if self._loadgate_follow():
                return Connection.cursor(self).execute(*args)
            return super().execute(*args)

        def executemany(self, *args: Any) -> sqlite3.Cursor:
            self._loadgate_follow()
            return super().executemany(*args)

    @functools.lru_cache(maxsize=None)
    def watched_cursor(factory: type) -> type:
        class Cursor(factory):
            _loadgate_fetched = 0

            def execute(self, *args: Any, **options: Any) -> Any:
                self.connection._loadgate_last, self._loadgate_fetched = "", 0
                return super().execute(*args, **options)

            def fetchone(self) -> Any:
                self._loadgate_fetched += 1
                if self._loadgate_fetched <= 2:
                    log(first=self._loadgate_fetched == 1)
                return super().fetchone()

        return Cursor

    @functools.lru_cache(maxsize=None)
    def watched_connection(factory: Any) -> Any:
        if factory is sqlite3.Connection:
            return Connection
        try:
            return type(factory.__name__, (factory, Connection), {})
        except Exception:  # The factory is no class, or takes no subclass.
            return factory

    plain_connect = sqlite3.connect

    @functools.wraps(plain_connect)
    def connect(*args: Any, **options: Any) -> sqlite3.Connection:
        if len(args) <= FACTORY_POSITION:
            options["factory"] = watched_connection(options.get("factory", sqlite3.Connection))
        return plain_connect(*args, **options)

    sqlite3.connect = sqlite3.dbapi2.connect = connect


def run_hidden_sitecustomize() -> None:
    """Python loads one sitecustomize, and this one stands before the service's own."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


try:
    hook_sqlite()
except Exception:  # The service must start, counted or not.
    pass
run_hidden_sitecustomize()
