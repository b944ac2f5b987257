"""Time stamps from a real `openssl ts` authority on loopback."""

import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from audit_support import closed, draft, forge, only, opened, refusal, run_study

import dyneff
from dyneff.core.record import bare, digest_bytes
from dyneff.registry import timestamp
from dyneff.registry.study import Study

pytest.importorskip("rfc3161_client")
pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl program")

LOCK = b"a lock"
DIGEST = digest_bytes(LOCK)
CONFIG = """
[req]
distinguished_name = names
[names]
[root]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[signer]
extendedKeyUsage = critical, timeStamping
[tsa]
default_tsa = plain
[plain]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4
ess_cert_id_alg = sha256
digests = {digests}
clock_precision_digits = {digits}
"""


class Authority(ThreadingHTTPServer):
    """The path of a request chooses how it behaves."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.asked, self.released = folder, [], threading.Event()
        self.url, self.root = f"http://127.0.0.1:{self.server_port}", folder / "root.pem"
        for name, digests, digits in (
            ("good", "sha256", 0),
            ("precise", "sha256", 3),
            ("declines", "sha512", 0),
        ):
            (folder / f"{name}.cnf").write_text(CONFIG.format(digests=digests, digits=digits))
        new = "req -x509 -config good.cnf -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        for name, how in (
            ("root", "root"),
            ("stranger", "root"),
            ("signer", "signer -CA root.pem -CAkey root.key"),
        ):
            self.openssl(f"{new} -subj /CN={name} -keyout {name}.key -out {name}.pem -extensions {how}")
        (folder / "chain.pem").write_bytes(self.root.read_bytes() + (folder / "stranger.pem").read_bytes())

    def openssl(self, arguments):
        command = ["openssl", *arguments.split()]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True).stdout

    def reply(self, query, config="good", more=""):
        (self.folder / "query").write_bytes(query)
        return self.openssl(f"ts -reply -config {config}.cnf -queryfile query {more}")

    def answer(self, how, query):
        match how:
            case "good" | "precise" | "declines":
                return 200, self.reply(query, how)
            case "chain":
                return 200, self.reply(query, more="-chain chain.pem")
            case "other-digest":
                return 200, self.reply(query.replace(bytes.fromhex(bare(DIGEST)), bytes(32)))
            case "other-nonce":
                return 200, self.reply(self.openssl(f"ts -query -cert -sha256 -digest {bare(DIGEST)}"))
            case "silent":
                self.released.wait(5)
        return {"page": (200, b"<html>"), "huge": (200, bytes(300_000)), "moved": (302, b"")}.get(how, (500, b""))

    def handle_error(self, request, client_address):
        """A client that has given up is part of the tests."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked.append(self.path)
        status, body = self.server.answer(self.path[1:], self.rfile.read(int(self.headers["Content-Length"] or 0)))
        self.send_response(status)
        self.send_header("Location", "/good")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Authority(tmp_path_factory.mktemp("authority")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def authority(server, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    server.asked.clear()
    return server


@pytest.mark.parametrize("how", ["good", "precise", "chain"])
def test_openssl_and_dyneff_both_accept_the_stamp(authority, how):
    reply, time = timestamp.request_timestamp(f"{authority.url}/{how}", LOCK)
    (authority.folder / "reply").write_bytes(reply)
    assert b"OK" in authority.openssl(f"ts -verify -digest {bare(DIGEST)} -in reply -CAfile root.pem")
    assert time[11:19].encode() in authority.openssl("ts -reply -in reply -text")
    stamp = timestamp.read_stamp(reply, DIGEST)
    stamp.verify(timestamp.read_roots(authority.root.read_bytes(), "root"))
    # The chain holds the stranger's certificate and the true root. Being in the reply earns neither any trust.
    with pytest.raises(ValueError, match="certificate"):
        stamp.verify(timestamp.read_roots((authority.folder / "stranger.pem").read_bytes(), "root"))


def test_certificates_in_any_order(authority):
    reply, _ = timestamp.request_timestamp(f"{authority.url}/chain", LOCK)
    certificates = timestamp.read_stamp(reply, DIGEST).response.signed_data.certificates
    sent = b"".join(sorted(certificates, key=reply.index))
    shuffled = reply.replace(sent, b"".join(sorted(certificates, reverse=True)))
    assert b"".join(sorted(certificates, reverse=True)) in shuffled
    timestamp.read_stamp(shuffled, DIGEST).verify(timestamp.read_roots(authority.root.read_bytes(), "root"))


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        ("declines", "declined, with status 2"),
        ("other-digest", "another digest"),
        ("other-nonce", "another request"),
        ("page", "not a time stamp"),
        ("huge", "longer than"),
        ("moved", "HTTP status 302"),
        ("broken", "HTTP status 500"),
        ("silent", "timed out"),
    ],
)
def test_a_bad_reply(authority, monkeypatch, how, expected):
    monkeypatch.setattr(timestamp, "TIMEOUT", 0.1 if how == "silent" else 20)
    with pytest.raises(dyneff.RunError, match=expected):
        timestamp.request_timestamp(f"{authority.url}/{how}", LOCK)
    assert set(authority.asked) <= {f"/{how}"}


def test_the_registration_stands_and_the_stamp_is_added_later(authority, tmp_path):
    file = draft(tmp_path)
    with socket.socket() as deaf, pytest.raises(dyneff.RunError, match=r"stands.*register FILE --timestamp"):
        deaf.bind(("127.0.0.1", 0))
        dyneff.register(file, workspace=tmp_path, timestamp=f"http://127.0.0.1:{deaf.getsockname()[1]}")
    assert "has no time stamp" in dyneff.audit("t", root=authority.root, workspace=tmp_path).warnings[0]
    assert not dyneff.register(file, workspace=tmp_path, timestamp=f"{authority.url}/good").created
    assert "no confirmation score" in str(dyneff.audit("t", root=authority.root, workspace=tmp_path))


def test_audit_checks_a_stamp_offline_against_the_root(authority, tmp_path):
    run_study(tmp_path, timestamp=f"{authority.url}/good")
    dyneff.export("t", "t.zip", workspace=tmp_path)
    for target in ("t", "t.zip"):
        result = dyneff.audit(target, root=authority.root, workspace=tmp_path)
        assert any("it precedes the first confirmation score" in each for each in result.checked)
        assert not result.warnings
    without = dyneff.audit("t.zip", workspace=tmp_path)
    assert any("--root" in each for each in without.not_checked)
    assert not any("stamp" in each for each in without.checked)
    assert "not signed under" in refusal("t.zip", tmp_path, root=authority.folder / "stranger.pem")
    assert authority.asked == ["/good"]


def test_a_stamp_after_the_scores_is_said_to_be_late(authority, tmp_path):
    run_study(tmp_path)
    dyneff.register("t.json", workspace=tmp_path, timestamp=f"{authority.url}/good")
    (warning,) = dyneff.audit("t", root=authority.root, workspace=tmp_path).warnings
    assert "does not precede the first confirmation score" in warning


def test_an_edit_to_a_proof(authority, tmp_path):
    dyneff.register(draft(tmp_path), workspace=tmp_path, timestamp=f"{authority.url}/good")
    dyneff.export("t", "t.zip", workspace=tmp_path)
    reply = (path := only(folder := opened(tmp_path), "registry/t/proofs/*.tsr")).read_bytes()
    path.write_bytes(reply + b"\0")
    assert ".tsr was edited" in refusal(closed(folder), tmp_path)
    path.unlink()
    assert ".tsr was removed" in refusal(closed(folder), tmp_path)

    def swap(content, stamped):
        Study(tmp_path, "t").proof_path(token := digest_bytes(content)).write_bytes(content)
        forge(tmp_path, "proved", token=token, stamped=stamped)
        return refusal("t", tmp_path, root=authority.root)

    time = timestamp.read_stamp(reply, Study(tmp_path, "t").versions[0].digest).time
    digits = "".join(filter(str.isdigit, time))[:14].encode()
    assert "and the ledger says 2001" in swap(reply, "2001" + time[4:])
    backdated = reply.replace(digits, digits[:-1] + b"%d" % (int(digits[-1:]) ^ 1))
    assert "not signed under" in swap(backdated, f"{time[:18]}{int(time[18]) ^ 1}{time[19:]}")
    assert "another digest" in swap(*timestamp.request_timestamp(f"{authority.url}/good", LOCK))


def test_damage_to_any_byte_is_refused_or_harmless(authority):
    reply, time = timestamp.request_timestamp(f"{authority.url}/good", LOCK)
    roots = timestamp.read_roots(authority.root.read_bytes(), "root")
    for at in range(len(reply)):
        for content in (reply[:at], reply[:at] + bytes([reply[at] ^ 1 << at % 8]) + reply[at + 1 :]):
            try:
                (stamp := timestamp.read_stamp(content, DIGEST)).verify(roots)
            except ValueError:
                continue
            assert stamp.time == time


def test_without_the_extra(authority, tmp_path, monkeypatch):
    dyneff.register(draft(tmp_path), workspace=tmp_path, timestamp=f"{authority.url}/good")
    monkeypatch.setitem(sys.modules, "rfc3161_client", None)
    with pytest.raises(dyneff.InputError, match=r"dyneff\[timestamp\]"):
        timestamp.request_timestamp(f"{authority.url}/good", LOCK)
    with pytest.raises(dyneff.InputError, match=r"dyneff\[timestamp\]"):
        dyneff.audit("t", root=authority.root, workspace=tmp_path)
    assert any("time stamp" in each for each in dyneff.audit("t", workspace=tmp_path).not_checked)
    assert authority.asked == ["/good"]
