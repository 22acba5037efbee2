"""Transfers over a simulated link, whose clock advances by the time that each chunk takes."""

from types import SimpleNamespace

import pytest

from ridgeci_app.widgets import menu, transfer, upload

CONTENT = bytes(range(256)) * 20_000
BITS_PER_BYTE = 8 * 4 / 3  # in base64
# connection.js opens its dialog, and reloads the page, when a ping has been unanswered for this long.
DIALOG_SECONDS = 4
RELOAD_SECONDS = 20


class SimulatedLink:
    """A link whose n-th chunk is sent at `rates[n]` bits per second. The last rate applies to the rest."""

    def __init__(self, rates):
        self.rates = rates
        self.chunk_seconds = []

    def get_time(self):
        return sum(self.chunk_seconds)

    def send_chunk(self, chunk):
        rate = self.rates[min(len(self.chunk_seconds), len(self.rates) - 1)]
        self.chunk_seconds.append(BITS_PER_BYTE * len(chunk) / rate)
        return chunk


def upload_content(link):
    uploads = []
    requests = []
    button = upload.UploadButton(lambda name, content: uploads.append(content), pytest.fail)
    button.send_message = requests.append
    button.handle_message({"names": ["a.csv"], "sizes": [len(CONTENT)]})
    while not uploads:
        request = requests.pop()
        chunk = link.send_chunk(CONTENT[request["start"] : request["end"]])
        button.handle_message({"start": request["start"], "chunk": chunk})
    return uploads[0]


def download_content(link):
    chunks = []
    messages = []
    download_menu = menu.DownloadMenu(lambda key: download_menu.send_response(key, "a.csv", CONTENT))
    download_menu.send_message = messages.append
    download_menu.handle_message({"select": "rows"})
    while messages:
        chunks.append(link.send_chunk(messages.pop()["chunk"]))
        download_menu.handle_message({"next": "rows"})
    return b"".join(chunks)


@pytest.mark.parametrize("transfer_content", [upload_content, download_content])
@pytest.mark.parametrize(
    ("rates", "max_chunk_seconds", "max_chunk_count"),
    [
        ([1e9], DIALOG_SECONDS / 2, 15),
        ([2e6], DIALOG_SECONDS / 2, 35),
        ([5e5], DIALOG_SECONDS / 2, 120),
        ([1e9] * 8 + [5e5], RELOAD_SECONDS, 120),
    ],
    ids=["fast", "2 Mbit/s", "0.5 Mbit/s", "sudden slowdown"],
)
def test_chunks_do_not_delay_pings_past_their_timeout(
    monkeypatch, transfer_content, rates, max_chunk_seconds, max_chunk_count
):
    link = SimulatedLink(rates)
    monkeypatch.setattr(transfer, "time", SimpleNamespace(monotonic=link.get_time))
    assert transfer_content(link) == CONTENT
    assert max(link.chunk_seconds) < max_chunk_seconds
    assert len(link.chunk_seconds) <= max_chunk_count
