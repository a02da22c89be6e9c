"""Profiles this process for loadgate. sitecustomize.py runs it, on a thread of its own, once it is ordered."""

from __future__ import annotations

import ast
import functools
import gc
import json
import os
import sys
import threading
import time
from types import CodeType, FrameType
from typing import Any, Callable, Iterator, Tuple

Stack = Tuple[Tuple[CodeType, int], ...]  # The innermost frame comes first.
Sample = dict

INTERVAL = 0.001
DEEPEST_ALLOCATION = 32
MOST_ALLOCATIONS = 2000


def thread_stack(frame: FrameType | None) -> Stack:
    stack = []
    while frame is not None:
        stack.append((frame.f_code, frame.f_lineno or 0))
        frame = frame.f_back
    return tuple(stack)


def awaiting_stack(coroutine: Any) -> Stack:
    stack = []
    while frame := getattr(coroutine, "cr_frame", None) or getattr(coroutine, "gi_frame", None):
        stack.append((frame.f_code, frame.f_lineno or 0))
        coroutine = getattr(coroutine, "cr_await", None) or getattr(coroutine, "gi_yieldfrom", None)
    return tuple(reversed(stack))


def event_loops() -> list[Any]:
    asyncio = sys.modules.get("asyncio")
    if asyncio is None:
        return []
    objects = gc.get_objects()
    # isinstance would wake lazy proxies, which answer for __class__.
    kinds = {kind for kind in set(map(type, objects)) if asyncio.AbstractEventLoop in kind.__mro__}
    return [each for each in objects if type(each) in kinds]


def awaiting_stacks(loops: list[Any]) -> Iterator[Stack]:
    for loop in loops:
        for task in sys.modules["asyncio"].all_tasks(loop):
            if not getattr(task.get_coro(), "cr_running", False):
                yield awaiting_stack(task.get_coro())


def thread_clocks() -> dict[int, int]:
    """The nanoseconds for which each thread has run, where the system tells."""
    clocks = {}
    for thread in threading.enumerate() if sys.platform == "linux" else []:
        try:
            # Linux's clock for a thread. pthread_getcpuclockid may crash on one that has just ended.
            clocks[thread.ident] = time.clock_gettime_ns(~thread.native_id << 3 | 6)
        except (AttributeError, OSError, TypeError):
            pass
    return clocks


def others_cpu_time() -> int:
    return time.process_time_ns() - time.thread_time_ns()


class Sampler:
    """Splits the time between two looks into running and waiting, by the clocks."""

    def __init__(self, own_thread: int) -> None:
        self.own_thread = own_thread
        self.loops = event_loops()
        self.idle = {*self.threads().values(), *awaiting_stacks(self.loops)}
        self.totals: dict[tuple[str, Stack], list[int]] = {}
        # Each thread's stack at the last look, and how long it had run by then. Stray time is that of work unseen.
        self.latest: dict[int, tuple[Stack, int]] = {}
        self.stray = 0
        self.clocks, self.cpu_time, self.now = thread_clocks(), others_cpu_time(), time.monotonic_ns()

    def threads(self) -> dict[int, Stack]:
        return {thread: thread_stack(frame) for thread, frame in sys._current_frames().items() if thread != self.own_thread}

    def add(self, kind: str, stack: Stack, nanoseconds: int) -> None:
        if nanoseconds > 0 and not (kind == "wait" and stack in self.idle):
            total = self.totals.setdefault((kind, stack), [0, 0])
            total[0] += nanoseconds
            total[1] += 1

    def look(self) -> None:
        threads, tasks = self.threads(), list(awaiting_stacks(self.loops))
        clocks, cpu_time, now = thread_clocks(), others_cpu_time(), time.monotonic_ns()
        elapsed, busy = now - self.now, cpu_time - self.cpu_time
        latest = {}
        for thread, stack in threads.items():
            if thread in clocks:
                ran = clocks[thread] - self.clocks.get(thread, 0)
            else:
                ran = 0 if stack in self.idle else busy
            ran = max(0, min(ran, elapsed))
            self.add("wait", stack, elapsed - ran)
            # Work that ends between two looks is found at the wait after it. Only the next look tells a wait from work.
            before, ran_before = self.latest.get(thread, ((), 0))
            if before in self.idle or before == stack and ran < elapsed / 4:
                self.stray += ran_before
            else:
                self.add("cpu", before, ran_before)
            latest[thread] = stack, ran
        # While other code runs, an awaiting task is only queueing behind it.
        for stack in tasks:
            self.add("wait", stack, elapsed - busy)
        self.clocks, self.cpu_time, self.now, self.latest = clocks, cpu_time, now, latest

    def place_stray_time(self) -> None:
        """Shares the stray time among the work that was seen, as far as that is enough to go by."""
        seen = [total for (kind, _), total in self.totals.items() if kind == "cpu"]
        whole = sum(value for value, _ in seen)
        for total in seen:
            total[0] += min(self.stray, 3 * whole) * total[0] // whole

    def samples(self) -> list[Sample]:
        def frame(code: CodeType, line: int) -> dict[str, object]:
            name = getattr(code, "co_qualname", code.co_name)
            return {"file": absolute(code.co_filename), "function": name, "line": line, "start": code.co_firstlineno}

        return [
            {"kind": kind, "value": value, "count": count, "stack": [frame(*each) for each in stack]}
            for (kind, stack), (value, count) in self.totals.items()
        ]


@functools.lru_cache(maxsize=None)
def absolute(file: str) -> str:
    return file if file.startswith("<") else os.path.realpath(file)


def profile_time(own_thread: int, started: Callable[[], None], goes_on: Callable[[float], bool]) -> list[Sample]:
    sampler, usual = Sampler(own_thread), sys.getswitchinterval()
    # Otherwise the sampler would mostly get its turn where the service waits, and never see short work.
    sys.setswitchinterval(INTERVAL / 10)
    try:
        started()
        while goes_on(INTERVAL):
            sampler.look()
    finally:
        sys.setswitchinterval(usual)
    sampler.place_stray_time()
    return sampler.samples()


@functools.lru_cache(maxsize=None)
def functions_in(file: str) -> list[tuple[int, int, str]]:
    if "/lib/python" in file:  # Parsing the libraries would take seconds.
        return []
    try:
        with open(file, "rb") as source:
            nodes = ast.walk(ast.parse(source.read()))
    except (OSError, SyntaxError, ValueError):
        return []
    return [(node.lineno, node.end_lineno, node.name) for node in nodes if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]


def allocating_frame(file: str, line: int) -> dict[str, object]:
    around = (function for function in functions_in(file) if function[0] <= line <= function[1])
    start, _, name = max(around, default=(0, 0, os.path.basename(file)))
    return {"file": absolute(file), "function": name, "line": line, "start": start}


def profile_memory(started: Callable[[], None], goes_on: Callable[[float], bool]) -> list[Sample]:
    import tracemalloc

    tracemalloc.start(DEEPEST_ALLOCATION)
    try:
        started()
        while goes_on(0.01):
            pass
        gc.collect()
        snapshot = tracemalloc.take_snapshot()
    finally:
        tracemalloc.stop()
    return [
        {
            "kind": "inuse_space",
            "value": kept.size,
            "count": kept.count,
            "stack": [allocating_frame(frame.filename, frame.lineno) for frame in reversed(kept.traceback)],
        }
        for kept in snapshot.statistics("traceback")[:MOST_ALLOCATIONS]
    ]


def obey(order: str, name: str, own_thread: int, sleep: Callable[[float], None]) -> None:
    def started() -> None:
        open(name + ".on", "w").close()

    def goes_on(pause: float) -> bool:
        sleep(pause)
        return os.path.exists(order)

    answer: dict[str, object] = {"runtime": "Python"}
    try:
        with open(order) as mode:
            for_memory = mode.read() == "memory"
        answer["samples"] = profile_memory(started, goes_on) if for_memory else profile_time(own_thread, started, goes_on)
    except Exception as error:
        answer["error"] = repr(error)
        started()
    with open(name + ".part", "w") as part:
        part.write(json.dumps(answer))
    os.rename(name + ".part", name + ".json")
