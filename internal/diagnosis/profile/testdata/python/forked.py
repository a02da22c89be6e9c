"""Serves from a forked worker with a thread for each request, as gunicorn can."""

import copy
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

kept: list[bytes] = []
rows = [{"id": i} for i in range(3000)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if os.environ.get("FAULT"):
            copy.deepcopy(rows)  # cpu
            time.sleep(0.02)  # wait
            kept.append(os.urandom(100_000))  # inuse_space
        self.send_response(204)
        self.end_headers()


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler)
if os.fork() == 0:
    server.serve_forever()
os.wait()
