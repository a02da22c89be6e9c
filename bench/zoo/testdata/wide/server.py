"""The zoo's wide service: GET /reports/0, /reports/1 and so on, each of which only waits."""

import json
import os
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MILLISECONDS: list[float] = []


def report(number: int) -> object:
    wait = MILLISECONDS[number]
    time.sleep(wait / 1000)
    return {"number": number, "rows": [{"id": i, "total": i * number} for i in range(1, 6)]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # One write for the headers and the body.

    def do_GET(self) -> None:
        number = self.path.removeprefix("/reports/")
        if number.isdecimal() and int(number) < len(MILLISECONDS):
            self.answer(200, report(int(number)))
        elif self.path == "/healthz":
            self.answer(200, {})
        else:
            self.answer(404, {"error": "no such route"})

    def answer(self, status: int, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


Server(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
