"""Proxies and root certificates, on each HTTP library. 127.0.0.2 stands for another host."""

import os
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

import medmagi
from medmagi import InputError
from medmagi.core import network
from medmagi.files.settings.config import examined
from tests.support.servers import ModelServer, Server, refusal

ELSEWHERE = "127.0.0.2"
NO_TRIALS = {"studies": [], "totalCount": 0}


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in (*network.PROXY_VARIABLES, *map(str.lower, network.PROXY_VARIABLES)):
        # Set first, so that what a test's .env adds is undone too.
        monkeypatch.setenv(name, "")
        monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("company") / "root.pem"
    names = f"subjectAltName=IP:127.0.0.1,IP:{ELSEWHERE}"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=ward"
    files = ["-out", path, "-keyout", path.with_suffix(".key")]
    subprocess.run([*make.split(), "-addext", names, *files], check=True, capture_output=True)
    return path


@pytest.fixture
def serve_tls(serve, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return lambda script, kind: serve(script, lambda script: kind(script, context))


class _Tunnel(socketserver.BaseRequestHandler):
    """CONNECT or SOCKS 5, always to the port asked for on 127.0.0.1."""

    def handle(self):
        first = self.request.recv(4096)
        if first.startswith(b"CONNECT"):
            port, granted = int(first.split()[1].rpartition(b":")[2]), b"HTTP/1.1 200 OK\r\n\r\n"
        else:
            self.request.sendall(b"\5\0")
            port, granted = int.from_bytes(self.request.recv(4096)[-2:]), b"\5\0\0\1" + bytes(6)
        with socket.create_connection(("127.0.0.1", port)) as far:
            self.request.sendall(granted)
            threading.Thread(target=_pipe, args=(far, self.request), daemon=True).start()
            _pipe(self.request, far)


def _pipe(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)


@pytest.fixture
def tunnel():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


def trials_report():
    return medmagi.search("aspirin", sources="trials", retries=0).sources[0]


@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_models_and_sources_go_through_the_proxy_and_trust_the_companys_root(
    serve_tls, tunnel, certificate, call, monkeypatch, tmp_path, variable, scheme
):
    (tmp_path / ".env").write_text(f"{variable}={scheme}://{tunnel}\nSSL_CERT_FILE={certificate}")
    examined(tmp_path / ".env")[0].accept()
    model, trials = (
        serve_tls(lambda _: "Hello", ModelServer),
        serve_tls(lambda _: NO_TRIALS, Server),
    )
    # Nothing listens there, so only the tunnel can reach them.
    monkeypatch.setenv("MEDMAGI_TRIALS_URL", trials.url.replace("127.0.0.1", ELSEWHERE))
    assert call(model.model().replace("127.0.0.1", ELSEWHERE))[0] == "Hello"
    assert trials_report().status == "empty"


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["openai", "anthropic", "google"])
def test_an_untrusted_certificate_names_its_setting(serve_tls, call, provider):
    error, _ = call(f"{provider}:m@{serve_tls(lambda _: 'Hello', ModelServer).url}", retries=0)
    assert "SSL_CERT_FILE" in str(error) and "running" not in str(error)


def test_the_variable_that_other_tools_use_is_read_too(serve_tls, certificate, call, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
    assert call(serve_tls(lambda _: "Hello", ModelServer).model())[0] == "Hello"


@pytest.mark.parametrize("proxy", ["socks5://127.0.0.1:9", "socks4://127.0.0.1:9", "http://[bad"])
def test_no_proxy_however_wrong_stops_a_call_to_this_machine(serve_model, call, monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    assert call(serve_model(lambda _: "Hello").model())[0] == "Hello"


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["anthropic", "google"])
def test_no_sdk_trips_over_gnomes_name_for_a_proxy(serve, tunnel, call, monkeypatch, provider):
    monkeypatch.setenv("ALL_PROXY", f"socks://{tunnel}")
    server = serve(lambda _: refusal(402, "No credit", code=402))
    assert call(f"{provider}:m@{server.url}")[0].failure == "credit"


@pytest.mark.parametrize(
    ("variable", "value"), [("ALL_PROXY", "ftp://127.0.0.1:9"), ("SSL_CERT_FILE", os.devnull)]
)
@pytest.mark.parametrize("provider", ["openai", "google"])
def test_a_variable_that_cannot_be_used_is_named(call, monkeypatch, provider, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=variable):
        call(f"{provider}:m@https://{ELSEWHERE}:9/v1")


def test_doctor_names_the_certificate_and_the_proxy_but_not_its_password(serve_tls, cli):
    secure = serve_tls(lambda _: NO_TRIALS, Server).url
    variables = {"HTTP_PROXY": "http://me:ward-secret@127.0.0.1:9", "MEDMAGI_TRIALS_URL": secure}
    variables |= {"MEDMAGI_PUBMED_URL": secure}
    asked = ["--source", "trials", "--source", "pubmed", "-m", f"openai:m@http://{ELSEWHERE}:9"]
    run = cli("doctor", *asked, "--json", env=variables)
    _, trials, pubmed, model = (finding["detail"] for finding in run.json)
    assert "SSL_CERT_FILE" in trials and "SSL_CERT_FILE" in pubmed
    assert "proxy 127.0.0.1:9" in model and "NO_PROXY" in model and "secret" not in run.out


@pytest.mark.parametrize(
    ("no_proxy", "host", "is_direct"),
    [
        ("10.0.0.0/8", "10.1.2.3:8000", True),
        ("10.0.0.0/8", "11.1.2.3", False),
        ("a.example, .ward.example", "llm.ward.example", True),
        ("*.ward.example", "llm.ward.example", True),
        ("ward.example", "backward.example", False),
    ],
)
def test_hosts_that_take_no_proxy(monkeypatch, no_proxy, host, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:8080")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    expected = None if is_direct else "http://proxy.example:8080"
    assert network.proxy_for(f"https://{host}/v1") == expected
