"""A plain web server for one folder, on loopback."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

DROPPED, CUT_SHORT = "dropped", "cut short"


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        fault = self.server.fault(self.path)
        if fault == CUT_SHORT:
            self.send_response(200)
            self.send_header("Content-Length", "100")
            self.end_headers()
        elif not fault:
            super().do_GET()
        elif fault != DROPPED:
            self.send_error(fault)

    def end_headers(self):
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        super().end_headers()

    def list_directory(self, path):
        self.send_error(403)

    def log_message(self, *args):
        """Quiet."""


@contextmanager
def serving(folder):
    """The server has a `url` and its `requests`.

    For a path, its `fault` may give a status, `DROPPED` or `CUT_SHORT`. Its `retry_after` is sent
    as that header.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.fault = [], lambda path: None
        server.folder, server.retry_after = folder, ""
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
