"""A plain web server for one folder, on loopback."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if status := self.server.fault(self.path):
            self.send_error(status)
        else:
            super().do_GET()

    def list_directory(self, path):
        self.send_error(403)

    def log_message(self, *args):
        """Quiet."""


@contextmanager
def serving(folder):
    """The server has a `url` and its `requests`. Its `fault` may give a status for a path."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.fault = [], lambda path: None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
