import httpx2
import pytest

from tests.support.hosting import started

TOKEN = "TESTTOKEN-0123456789"


@pytest.mark.slow
def test_on_loopback_only_the_printed_link_opens_the_history(home):
    with started("serve") as server, httpx2.Client(base_url=server.url, trust_env=False) as client:
        for path in ("/history", "/api/v1/runs", "/screen", "/?token=wrong", "/?token="):
            assert client.get(path).status_code == 401
        assert client.get(server.link, headers={"Host": "rebound.example"}).status_code == 403
        assert client.get(server.link).headers["location"] == "/"
        assert "Sign out" in client.get("/history").text
        cookies = dict(client.cookies)
    token = home / "token-v1"
    assert token.stat().st_mode & 0o077 == 0 and server.link.endswith(token.read_text())
    with started("serve") as again:
        assert again.headers == server.headers
        assert httpx2.get(again.url, cookies=cookies, trust_env=False).status_code == 200


def test_signing_out_ends_that_cookie_and_no_other(site):
    client = site(token=TOKEN)
    jars = []
    for _ in range(2):
        client.cookies.clear()
        client.post("/sign-in", data={"token": TOKEN})
        jars.append(dict(client.cookies))
    client.post("/sign-out")
    replies = [httpx2.get(client.url, cookies=jar, trust_env=False) for jar in jars]
    assert [reply.status_code for reply in replies] == [200, 401]


@pytest.mark.slow
def test_mcp_over_http_needs_the_token_on_loopback():
    with started("mcp", "--transport", "streamable-http") as server:
        bare, _, token = server.link.partition("?token=")
        assert token and httpx2.post(bare, json={}, trust_env=False).status_code == 401
