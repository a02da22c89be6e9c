"""Loaded by loadgate before the service, to log sqlite3's statements and to profile, each only when told to."""

from __future__ import annotations

import _thread
import contextlib
import functools
import importlib.machinery
import importlib.util
import json
import os
import sys
import time
from typing import Any

LOG_PATH = os.environ.get("LOADGATE_STATEMENT_LOG", "")
PROFILE_DIR = os.environ.get("LOADGATE_PROFILE_DIR", "")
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


def hook_profiler() -> None:
    # These are taken before gevent can replace them. A bare thread is unknown to `threading`, and holds up no exit.
    start_thread, own_thread, sleep = _thread.start_new_thread, _thread.get_ident, time.sleep

    def await_order() -> None:
        order, name = os.path.join(PROFILE_DIR, "order"), os.path.join(PROFILE_DIR, str(os.getpid()))
        try:
            while not os.access(order, os.F_OK):
                sleep(0.1)
            open(name + ".part", "w").close()
            path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "profiler.py")
            spec = importlib.util.spec_from_file_location("loadgate_profiler", path)
            profiler = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(profiler)
            profiler.obey(order, name, own_thread(), sleep)
        except Exception:
            pass

    def watch() -> None:
        with contextlib.suppress(RuntimeError):  # This Python may start no thread.
            start_thread(await_order, ())

    watch()
    os.register_at_fork(after_in_child=watch)  # No thread lives on in a forked worker.


def run_hidden_sitecustomize() -> None:
    """Python loads one sitecustomize, and this one stands before the service's own."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


for wanted, hook in (LOG_PATH, hook_sqlite), (PROFILE_DIR, hook_profiler):
    with contextlib.suppress(Exception):  # The service must start, hooked or not.
        if wanted:
            hook()
run_hidden_sitecustomize()
