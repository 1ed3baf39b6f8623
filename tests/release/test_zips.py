"""The zips that cargo-lambda built. `make test-dist` has installed this processor's."""

import base64
import hashlib
import json
import os
import queue
import shutil
import subprocess
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import FUNCTIONS
from support.bundles import ARCHITECTURE
from support.templates import long_running, template

OTHER, OTHER_MACHINE = ("x86_64", "x86_64") if ARCHITECTURE == "arm64" else ("arm64", "aarch64")


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_backend_runs_the_zip(cloud, backend, dist, function):
    (built,) = dist.glob(f"backend/{function}-{ARCHITECTURE}-*.zip")
    running = cloud.client("lambda").get_function_configuration(
        FunctionName=backend.function(function)
    )
    assert base64.b64decode(running["CodeSha256"]) == hashlib.sha256(built.read_bytes()).digest()


@pytest.fixture
def under_qemu(cloud, backend, dist, tmp_path):
    """Gives one event to the other processor's function, as Lambda would, and returns its reply."""

    def invoke(function, event):
        built = next(dist.glob(f"backend/{function}-{OTHER}-*.zip"), None)
        if built is None:
            pytest.skip(f"dist has no functions for {OTHER}")
        qemu, libraries = f"qemu-{OTHER_MACHINE}", Path(f"/usr/{OTHER_MACHINE}-linux-gnu")
        if not (shutil.which(qemu) and libraries.exists()):
            pytest.fail(f"install {qemu} and {libraries}: Debian's qemu-user and libc6-*-cross")
        with zipfile.ZipFile(built) as archive:
            bootstrap = Path(archive.extract("bootstrap", tmp_path / function))
        bootstrap.chmod(0o755)

        name = backend.function(function)
        deployed = cloud.client("lambda").get_function_configuration(FunctionName=name)
        events, replies = queue.Queue(), queue.Queue()
        events.put(event)
        with runtime_api(deployed["FunctionArn"], events, replies) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            env = cloud.env | deployed["Environment"]["Variables"]
            env |= {
                "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{server.server_port}",
                "AWS_LAMBDA_FUNCTION_NAME": name,
                "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": "128",
                "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            }
            with subprocess.Popen([qemu, "-L", libraries, bootstrap], env=env) as process:
                try:
                    path, reply = replies.get(timeout=120)
                finally:
                    process.kill()
                    server.shutdown()
        assert path.endswith("/response"), reply
        return reply

    return invoke


def runtime_api(arn, events, replies):
    class Requests(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.dumps(events.get()).encode()
            self.send_response(200)
            self.send_header("Lambda-Runtime-Aws-Request-Id", os.urandom(16).hex())
            self.send_header("Lambda-Runtime-Deadline-Ms", str(int((time.time() + 900) * 1000)))
            self.send_header("Lambda-Runtime-Invoked-Function-Arn", arn)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(202)
            self.end_headers()
            replies.put((self.path, json.loads(body)))

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Requests)


def test_start_takes_a_request_under_qemu(under_qemu, direct, handler):
    request = direct.request("Create", handler.properties(Size="small"))
    under_qemu("start", request.event)
    answer = request.answer()
    assert (answer["Status"], answer["Data"]["Endpoint"]) == ("SUCCESS", "small.example")


def test_signal_lists_an_operation_under_qemu(under_qemu, direct, handler):
    direct.send("Create", handler.properties()).answer()
    command = {"Command": "List", "Stack": direct.stack_id(), "Ended": True, "Limit": 5}
    (operation,) = under_qemu("signal", command)["Operations"]
    assert operation["PhysicalResourceId"] == "db-1"


def test_poll_ends_the_execution_of_an_unknown_resource_under_qemu(under_qemu, direct):
    resource = {"StackId": direct.stack_id(), "LogicalResourceId": "Db"}
    step = resource | {"Execution": "first", "Turn": 0, "Next": "Poll", "Seconds": 0}
    assert under_qemu("poll", step)["Next"] == "Done"


def test_transform_expands_a_template_under_qemu(under_qemu, handler):
    fragment = template(Db=handler.resource(**long_running()))
    reply = under_qemu("transform", {"requestId": "1", "fragment": fragment})
    assert "DbReady" in reply["fragment"]["Resources"]


def test_callback_refuses_an_unknown_token_under_qemu(under_qemu):
    request = {"rawPath": "/unknown", "requestContext": {"http": {"method": "PUT"}}, "body": "{}"}
    assert under_qemu("callback", request)["statusCode"] == 404
