"""Stands between an SDK and the emulator, and notes each call in a form that any SDK would give."""

import contextlib
import json
import re
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

HEADERS = re.compile("x-amz-(target|copy-source|meta-.*|invocation-type)")


@contextlib.contextmanager
def recording(cloud, rewrite=lambda body: body, rewrite_reply=lambda body: body):
    """Yields the URL to call, and the list that the calls are added to. `rewrite` may change the
    body that the emulator gets, and `rewrite_reply` the one that it gives."""
    calls = []

    class Requests(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            calls.append(_call(self.command, self.path, self.headers, body.decode()))
            body = rewrite(body)
            del self.headers["Expect"], self.headers["Content-Length"]
            with contextlib.closing(HTTPConnection(urlsplit(cloud.endpoint).netloc)) as emulator:
                emulator.request(self.command, self.path, body, dict(self.headers))
                response = emulator.getresponse()
                reply = rewrite_reply(response.read())
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() not in ("content-length", "transfer-encoding"):
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_PUT = do_HEAD = do_DELETE = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Requests) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", calls
        finally:
            server.shutdown()


def of_templates(change):
    """A `rewrite` that replaces each JSON template with `change(template, request)`."""

    def rewrite(body):
        form = dict(parse_qsl(body.decode(), keep_blank_values=True))
        if "TemplateBody" not in form:
            return body
        template = change(json.loads(form["TemplateBody"]), form)
        return urlencode(form | {"TemplateBody": json.dumps(template)}).encode()

    return rewrite


def _call(method, target, headers, body):
    url, kind = urlsplit(target), headers.get("Content-Type", "")
    if "x-amz-json" in kind:
        body = json.loads(body)
    elif "urlencoded" in kind:
        body = dict(parse_qsl(body, keep_blank_values=True))
    call = {
        "request": f"{method} {unquote(url.path).rstrip('/')}",
        "signed for": headers["Authorization"].split("/")[2:4],
        # JavaScript names the operation in the query too.
        "query": {name: value for name, value in parse_qsl(url.query) if name != "x-id"},
        "headers": {k.lower(): v for k, v in headers.items() if HEADERS.fullmatch(k.lower())},
        "body": body,
    }
    return json.dumps(call, sort_keys=True, ensure_ascii=False)
