import socket

import pytest

from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.servers.listening import access_token

TOKEN = "TESTTOKEN-0123456789"
SEARCH = {"query": "statins", "libraries": ["sample"]}


def test_a_foreign_host_or_origin_is_refused_and_starts_nothing(site):
    client = site()
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Host": "rebound.example@localhost"},
        {"Host": "["},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.post("/api/v1/search", json=SEARCH, headers=headers).status_code == 403
        assert client.get("/history", headers=headers).status_code == 403
    assert client.get("/api/v1/runs").json() == []


def test_this_machines_names_and_followed_links_are_welcome(site):
    client = site()
    for headers in (
        {"Host": "LOCALHOST:8000", "Origin": "http://localhost:8000"},
        {"Host": "[::1]:8000"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"},
    ):
        assert client.get("/history", headers=headers).status_code == 200


def test_with_a_token_everything_but_the_way_in_needs_it(site):
    client = site(token=TOKEN)
    for path in ("/", "/history", "/api/v1/runs", "/openapi.json"):
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xff"}):
            assert client.get(path, headers=headers).status_code == 401
    named = {"Authorization": f"Bearer {TOKEN}", "Host": "ward.example"}
    assert client.get("/api/v1/runs", headers=named).status_code == 200
    assert client.post("/sign-in", data={"token": "wrong"}).status_code == 401
    reply = client.post("/sign-in", data={"token": TOKEN, "next": "//other.example"})
    assert reply.headers["location"] == "/"
    assert "HttpOnly" in reply.headers["set-cookie"] and TOKEN not in reply.headers["set-cookie"]
    assert client.get("/history").status_code == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "ward.example"])
def test_any_address_but_loopback_needs_a_token(host):
    with pytest.raises(InputError, match="MEDMAGI_TOKEN"):
        access_token(Settings(), host)
    assert access_token(Settings(environment={"MEDMAGI_TOKEN": TOKEN}), host) == TOKEN


def test_every_reply_carries_the_strict_policy(site):
    client = site()
    for path in ("/", "/nowhere", "/static/app.js", "/api/v1/runs"):
        policy = client.get(path).headers["content-security-policy"]
        assert policy.startswith("default-src 'none'") and "unsafe" not in policy


def test_a_taken_port_or_a_wrong_path_is_refused_at_the_start(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = cli("serve", "--port", taken.getsockname()[1])
    assert (busy.code, "Choose another --port" in busy.err) == (2, True)
    lost = cli("serve", "--port", 0, "--library", "nowhere")
    assert (lost.code, "no library at nowhere" in lost.err) == (2, True)
