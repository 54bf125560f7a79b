import http.client

import pytest

from classmark import SettingError
from classmark.server import limits
from classmark.server.access import Access

SUGGEST, TEXT = "/v1/projects/medical/suggest", {"text": "asthma"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
SITE = "https://catalogue.example.org"


@pytest.mark.parametrize(
    "options", [{"host": "0.0.0.0"}, {"host": ""}, {"host": "::1", "names": ("labels.example",)}]
)
def test_any_name_but_loopback_needs_a_token(options):
    with pytest.raises(SettingError, match="needs a token"):
        Access(**options)


@pytest.mark.parametrize(
    "options",
    [{"token": ""}, {"origins": ("*",)}, {"origins": ("null",)}, {"origins": (f"{SITE}/page",)},
     {"token": "t", "names": ("*",)}, {"token": "t", "names": (SITE,)}],
)  # fmt: skip
def test_an_option_that_would_not_protect_or_never_match_is_refused(options):
    with pytest.raises(SettingError):
        Access("127.0.0.1", **options)


@pytest.mark.parametrize(
    ("header", "on_loopback", "on_network"),
    [
        ("LOCALHOST:5000", True, True),
        ("[::1]:5000", True, True),
        ("192.0.2.7:5000", False, True),
        ("labels.example.org", False, True),
        ("localhost.example.org", False, False),
        ("example.org@localhost", False, False),
        ("[", False, False),
        ("", False, False),
    ],
)
def test_only_known_hosts_are_answered(header, on_loopback, on_network):
    assert Access("127.0.0.1").knows_host(header) == on_loopback
    public = Access("0.0.0.0", token="t", names=("Labels.example.org:443",))
    assert public.knows_host(header) == on_network


@pytest.mark.parametrize("path", ["/", "/health", "/api/projects", "/static/main.js"])
def test_the_host_is_checked_everywhere(reader, refusal, path):
    assert reader.get(path).status_code == 200
    assert "--allow-host" in refusal(reader.get(path, headers={"Host": "example.org"}), 400)


@pytest.mark.parametrize(
    "headers",
    [{"Origin": SITE}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"},
     {"Sec-Fetch-Site": "cross-site"}, {"Sec-Fetch-Site": "same-site"}],
)  # fmt: skip
def test_other_origins_can_neither_read_nor_write(reader, refusal, headers):
    for response in (
        reader.get("/api/projects/medical/document?id=1", headers=headers),
        reader.post(SUGGEST, data=TEXT, headers=headers),
        reader.post("/v1/projects/medical/learn", json=[], headers=headers),
    ):
        assert "Pages from" in refusal(response, 403)
        assert "access-control-allow-origin" not in response.headers


def test_another_site_may_link_to_the_page_but_not_frame_it(reader):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert (
        "frame-ancestors 'none'" in reader.get("/", headers=link).headers["content-security-policy"]
    )
    assert reader.get("/", headers=link).status_code == 200
    assert reader.get("/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403


def test_a_token_is_needed_by_all_but_the_health_check(serve, folder, refusal):
    client = serve(folder, token="sésame", origins=(f"{SITE.upper()}:443/",))
    assert client.get("/health").json() == {"status": "ok"}
    for path in ("/", "/v1/projects", "/openapi.json", "/api/projects/medical/document?id=1"):
        assert client.get(path).headers["www-authenticate"].startswith("Basic")
        refusal(client.get(path, auth=("user", "sesame")), 401)
        refusal(client.get(path, headers={"Authorization": "Basic x"}), 401)
        assert client.get(path, auth=("user", "sésame")).status_code == 200

    asking = {"Access-Control-Request-Method": "POST"}
    asking["Access-Control-Request-Headers"] = "authorization,content-type"
    assert client.options(SUGGEST, headers=asking | {"Origin": SITE}).status_code == 200
    assert client.options(SUGGEST, headers=asking | {"Origin": f"{SITE}.test"}).status_code == 400
    headers = {"Origin": SITE, "Authorization": "Bearer sésame".encode()}
    allowed = client.post(SUGGEST, data=TEXT, headers=headers)
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, SITE)
    refusal(client.post(SUGGEST, data=TEXT, headers={"Origin": SITE}), 401)


def test_a_large_body_is_refused_before_it_is_sent(reader):
    connection = http.client.HTTPConnection("127.0.0.1", reader.base_url.port, timeout=60)
    connection.request("POST", SUGGEST, headers=FORM | {"Content-Length": limits.BODY_BYTES + 1})
    assert connection.getresponse().status == 413
    connection.close()


@pytest.mark.parametrize(
    ("path", "kind"), [(SUGGEST, FORM["Content-Type"]), (f"{SUGGEST}-batch", "application/json")]
)
def test_a_large_body_of_no_stated_length_is_refused(reader, refusal, monkeypatch, path, kind):
    monkeypatch.setattr(limits, "BODY_BYTES", 1000)
    chunks = iter([b" " * 600] * 2)
    refusal(reader.post(path, content=chunks, headers={"Content-Type": kind}), 413)
