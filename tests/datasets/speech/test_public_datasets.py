"""`emorun datasets`, against a loopback server that stands in for the public addresses."""

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from emorun.config.loader import load_config
from emorun.core.errors import InputError
from emorun.datasets.speech import public
from emorun.datasets.speech.loader import load_speech_dataset
from tests.factories.cli import invoke_cli, invoke_command
from tests.factories.corpora import MEMBERS, make_archive
from tests.factories.datasets import describe_segments


class ArchiveHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.request_count += 1
        content = self.server.archives[self.path[1:]]
        self.send_response(503 if self.server.failure == "status" else 200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(
            {"truncated": content[:100], "corrupt": content[::-1]}.get(self.server.failure, content)
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), ArchiveHandler) as server:
        server.archives = {name: make_archive(members) for name, members in MEMBERS.items()}
        server.request_count, server.failure = 0, None
        corpora = [
            replace(
                corpus,
                url=f"http://127.0.0.1:{server.server_port}/{corpus.name}",
                checksum=f"md5:{hashlib.md5(server.archives[corpus.name]).hexdigest()}",
            )
            for corpus in public.CORPORA
        ]
        monkeypatch.setattr(public, "CORPORA", corpora)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_list_shows_names_and_licences():
    output = invoke_cli("datasets", "list")
    assert all(text in output for text in ("emodb", "CC BY 4.0", "ravdess", "CC BY-NC-SA 4.0"))


@pytest.mark.parametrize(
    ("name", "author", "expected"),
    [
        ("emodb", "Burkhardt", [("wav/03a01Wa.wav", "03", "anger"), ("wav/08a02Na.wav", "08", "neutral")]),
        ("ravdess", "Livingstone", [("wav/03-01-05-01-02-01-12.wav", "12", "angry")]),
    ],
)
def test_fetch_writes_a_config_that_loads(tmp_path, monkeypatch, name, author, expected):
    monkeypatch.chdir(tmp_path)
    output = invoke_cli("datasets", "fetch", name)
    assert "Licence: CC BY" in output
    assert author in output
    config = load_config(tmp_path / "data" / name / f"{name}.yaml")
    assert describe_segments(load_speech_dataset(config.audio)) == expected


@pytest.mark.parametrize("failure", ["truncated", "corrupt", "status"])
def test_failed_download_writes_nothing_and_recovers(server, tmp_path, failure):
    server.failure = failure
    with pytest.raises(
        ConnectionError, match="checksum is not" if failure == "corrupt" else "download failed"
    ):
        invoke_cli("datasets", "fetch", "emodb", "-o", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".emorun"]
    server.failure = None
    invoke_cli("datasets", "fetch", "emodb", "-o", tmp_path)
    assert (tmp_path / "manifest.csv").exists()


def test_interrupted_extraction_recovers_without_a_download(server, tmp_path):
    invoke_cli("datasets", "fetch", "emodb", "-o", tmp_path)
    expected = {path: path.read_bytes() for path in tmp_path.glob("wav/*")}
    first, second = expected
    first.unlink()
    second.write_bytes(expected[second][:500])
    invoke_cli("datasets", "fetch", "emodb", "-o", tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.glob("wav/*")} == expected
    assert server.request_count == 1


def test_changed_files_are_kept_until_overwrite(tmp_path):
    invoke_cli("datasets", "fetch", "emodb", "-o", tmp_path)
    paths = [tmp_path / name for name in ("manifest.csv", "emodb.yaml", "wav/03a01Wa.wav")]
    for path in paths:
        path.write_text("edited")
    messages = invoke_command(f"datasets fetch emodb -o '{tmp_path}'").stderr
    assert all(path.read_bytes() == b"edited" and path.name in messages for path in paths)
    invoke_cli("datasets", "fetch", "emodb", "-o", tmp_path, "--overwrite")
    assert not any(path.read_bytes() == b"edited" for path in paths)


def test_local_archive_is_verified(server, tmp_path):
    archive = tmp_path / "download.zip"
    archive.write_bytes(server.archives["emodb"])
    with pytest.raises(InputError, match="checksum is not"):
        invoke_cli("datasets", "fetch", "ravdess", "-o", tmp_path, "--archive", archive)
    invoke_cli("datasets", "fetch", "emodb", "-o", tmp_path, "--archive", archive)
    assert len(list(tmp_path.glob("wav/*"))) == 2
    assert server.request_count == 0


def test_unknown_name_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'ravdess'"):
        invoke_cli("datasets", "fetch", "ravdes")
