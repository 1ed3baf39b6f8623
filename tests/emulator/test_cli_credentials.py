"""Profiles of `aws login`, and profiles with MFA, against a server that stands in for AWS."""

import hashlib
import json
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme

from harness.cloud import OFFLINE, without_aws
from harness.templates import CLI

SESSION = "arn:aws:iam::111122223333:user/ada"
PROFILES = f"""
[profile console]
login_session = {SESSION}

[profile keys]
aws_access_key_id = USERKEY
aws_secret_access_key = test

[profile admin]
role_arn = arn:aws:iam::111122223333:role/admin
source_profile = keys
mfa_serial = arn:aws:iam::111122223333:mfa/ada

[profile chained]
role_arn = arn:aws:iam::111122223333:role/deployer
source_profile = admin

[profile plain]
role_arn = arn:aws:iam::111122223333:role/admin
source_profile = keys
"""
ERROR = "<ErrorResponse><Error><Code>{}</Code><Message>{}</Message></Error></ErrorResponse>"
REFRESHED = {
    "accessToken": {"accessKeyId": "NEWKEY", "secretAccessKey": "test", "sessionToken": "test"},
    "tokenType": "aws_sigv4",
    "expiresIn": 900,
    "refreshToken": "second",
}


class Aws(BaseHTTPRequestHandler):
    """Refreshes any sign-in and refuses any role. Any other error names the key that signed."""

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if "refreshToken" in body:
            status, reply = 200, json.dumps(REFRESHED)
        elif "Action=AssumeRole" in body:
            status, reply = 403, ERROR.format("AccessDenied", "the role is refused")
        else:
            key = re.findall(r"Credential=(\w+)", self.headers["Authorization"])[0]
            status, reply = 400, ERROR.format("Seen", f"signed by {key}")
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())


@pytest.fixture
def env(tmp_path: Path) -> Iterator[dict[str, str]]:
    (tmp_path / "config").write_text(PROFILES)
    with ThreadingHTTPServer(("127.0.0.1", 0), Aws) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        own = {
            "AWS_CONFIG_FILE": str(tmp_path / "config"),
            "AWS_LOGIN_CACHE_DIRECTORY": str(tmp_path),
            "AWS_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": origin,
            # A client that ignored the endpoint would still not leave this machine.
            "HTTPS_PROXY": origin,
        }
        yield without_aws(os.environ) | OFFLINE | own
        server.shutdown()


def error_of(env: dict[str, str], *arguments: str) -> str:
    done = subprocess.run([CLI, "list", *arguments], env=env, capture_output=True, text=True)
    assert done.returncode == 3, done.stderr
    return done.stderr


def log_in(cache: Path, valid_for: timedelta) -> None:
    """Leaves what `aws login` does."""
    keys = {
        "accessKeyId": "LOGINKEY",
        "secretAccessKey": "test",
        "sessionToken": "test",
        "accountId": "111122223333",
        "expiresAt": f"{datetime.now(UTC) + valid_for:%Y-%m-%dT%H:%M:%SZ}",
    }
    token = {
        "accessToken": keys,
        "tokenType": "aws_sigv4",
        "refreshToken": "first",
        "clientId": "arn:aws:signin:::devtools/same-device",
        "dpopKey": trustme.CA().private_key_pem.bytes().decode(),
    }
    (cache / f"{hashlib.sha256(SESSION.encode()).hexdigest()}.json").write_text(json.dumps(token))


@pytest.mark.parametrize(("minutes_left", "key"), [(14, "LOGINKEY"), (-1, "NEWKEY")])
def test_the_credentials_of_aws_login_are_used_and_refreshed(
    env: dict[str, str], tmp_path: Path, minutes_left: int, key: str
) -> None:
    for variables, arguments in [({}, ["--profile=console"]), ({"AWS_PROFILE": "console"}, [])]:
        log_in(tmp_path, timedelta(minutes=minutes_left))
        assert f"signed by {key}" in error_of(env | variables, *arguments)


def test_a_profile_that_is_not_logged_in_is_told_to_log_in(env: dict[str, str]) -> None:
    assert "`aws login`" in error_of(env, "--profile=console")


@pytest.mark.parametrize("profile", ["admin", "chained"])
def test_a_profile_that_needs_mfa_is_told_so_with_the_fix(
    env: dict[str, str], profile: str
) -> None:
    for error in error_of(env, "--profile", profile), error_of(env | {"AWS_PROFILE": profile}):
        assert f"the profile {profile} needs MFA" in error
        assert f"aws configure export-credentials --profile {profile} --format env" in error


def test_exported_keys_take_the_place_of_mfa(env: dict[str, str]) -> None:
    exported = {"AWS_ACCESS_KEY_ID": "EXPORTEDKEY", "AWS_SECRET_ACCESS_KEY": "test"}
    assert "signed by EXPORTEDKEY" in error_of(env | exported | {"AWS_PROFILE": "admin"})


def test_mfa_is_not_blamed_for_a_profile_without_it(env: dict[str, str]) -> None:
    error = error_of(env, "--profile=plain")
    assert "the role is refused" in error
    assert "MFA" not in error
