import subprocess
import sys

import pytest

from collarkit.review.review import Review
from collarkit.review.server import create_app

BASE = "http://127.0.0.1:8123"
MARK = {"action": "mark", "start": 1, "end": 2, "name": "sit", "revision": 0}


def client_of(recording):
    video = recording.with_name("video.html")
    video.write_bytes(b"0123456789")
    app = create_app(Review(recording, video=video), 8123, "token")
    app.config["SERVER_NAME"] = "127.0.0.1:8123"
    return app.test_client()


@pytest.fixture
def client(recording):
    return client_of(recording)


def test_a_request_needs_the_token_and_this_host_and_origin(client, recording):
    for path in ("/", "/edit", "/wrong/edit", "/tökén/edit", "/token2/edit"):
        assert client.post(path, json=MARK).status_code == 403
    for headers in (
        {"Host": "other.example:8123"},
        {"Host": "127.0.0.1:8124"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:8124"},
        {"Origin": "null"},
    ):
        assert client.post("/token/edit", json=MARK, headers=headers).status_code == 403
        assert client.get("/token/video", headers=headers).status_code == 403
    assert not recording.with_name("park.review.csv").exists()
    assert client.post("/token/edit", json=MARK, headers={"Origin": BASE}).status_code == 200


def test_only_the_page_and_the_video_are_served(client, recording):
    with client.get("/token/") as page:
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    for path in ("park.csv", "../server.py", "%2e%2e/server.py", f"%2f{recording}"):
        assert client.get(f"/token/{path}", follow_redirects=True).status_code == 404
    with client.get("/token/video", headers={"Range": "bytes=2-4"}) as part:
        assert (part.status_code, part.data, part.mimetype) == (206, b"234", "video/mp4")


def test_the_rest_of_a_long_video_comes_in_pieces(client, recording):
    recording.with_name("video.html").write_bytes(bytes(5_000_000))
    for first, last in ((10, 4194313), (4194314, 4999999)):
        with client.get("/token/video", headers={"Range": f"bytes={first}-"}) as part:
            assert part.headers["Content-Range"] == f"bytes {first}-{last}/5000000"


@pytest.mark.parametrize("is_other_server", [False, True])
def test_an_edit_on_an_old_view_is_refused_and_gets_the_latest(client, recording, is_other_server):
    other = client_of(recording) if is_other_server else client
    assert client.post("/token/edit", json=MARK).status_code == 200
    refused = other.post("/token/edit", json=MARK | {"name": "lie"})
    assert refused.status_code == 409
    assert refused.json["work"]["labels"] == [{"start": 1, "end": 2, "name": "sit"}]


@pytest.mark.parametrize(
    "change",
    [
        {"start": float("nan")},
        {"end": 10**400},
        {"end": None},
        {"end": 0},
        {"name": 5},
        {"action": "other"},
        {"action": "accept", "name": "unknown"},
    ],
)
def test_a_bad_edit_changes_nothing(client, change):
    assert client.post("/token/edit", json=MARK | change).status_code in (400, 422)
    assert client.get("/token/work").json["labels"] == []


def test_an_edit_that_cannot_be_saved_is_not_made(client, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    assert "No space left" in client.post("/token/edit", json=MARK).json["error"]
    assert client.get("/token/work").json["labels"] == []


def test_other_commands_do_not_import_the_server():
    code = (
        "import sys, collarkit.cli.main as m; m.build_parser(); sys.exit('flask' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
