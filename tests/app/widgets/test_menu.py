import pytest

from ridgeci_app.widgets import menu, transfer


@pytest.mark.parametrize(
    ("content", "expected_chunks"),
    [(b"", [None]), (b"abcd", [b"abcd"]), (b"abcdefghi", [b"abcd", b"efgh", b"i"])],
)
def test_download_sends_one_chunk_per_request(content, expected_chunks, monkeypatch):
    monkeypatch.setattr(transfer, "MIN_CHUNK_BYTES", 4)
    monkeypatch.setattr(transfer, "MAX_CHUNK_BYTES", 4)
    sent_messages = []
    download_menu = menu.DownloadMenu(lambda key: download_menu.send_response(key, "a.csv", content))
    monkeypatch.setattr(download_menu, "send_message", sent_messages.append)
    download_menu.handle_message({"select": "rows"})
    for expected_count in range(1, len(expected_chunks) + 1):
        assert len(sent_messages) == expected_count
        download_menu.handle_message({"next": "rows"})
    assert [message["chunk"] for message in sent_messages] == expected_chunks
    has_more_flags = [message["remainingBytes"] > 0 for message in sent_messages]
    assert has_more_flags == [True] * (len(expected_chunks) - 1) + [False]
