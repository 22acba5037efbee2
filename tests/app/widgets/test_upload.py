import pytest

from ridgeci_app.widgets import upload


@pytest.fixture
def simulate_upload(monkeypatch):
    """Return a function that uploads chunks with a limit of ten bytes, and returns the uploads and errors."""
    monkeypatch.setattr(upload, "MAX_UPLOAD_BYTES", 10)

    def send_chunks(declared_bytes, *chunks):
        uploads = []
        errors = []
        button = upload.UploadButton(lambda name, content: uploads.append((name, content)), errors.append)
        button.handle_message({"names": ["a.csv"], "sizes": [declared_bytes]})
        for index, chunk in enumerate(chunks):
            button.handle_message({"start": sum(map(len, chunks[:index])), "chunk": chunk})
        return uploads, errors

    return send_chunks


def test_chunks_are_concatenated(simulate_upload):
    assert simulate_upload(10, b"12345", b"67890") == ([("a.csv", b"1234567890")], [])
    assert simulate_upload(0) == ([("a.csv", b"")], [])


@pytest.mark.parametrize(
    ("declared_bytes", "chunks"), [(11, []), (11, [b"1" * 11]), (8, [b"1234", b"1" * 7])]
)
def test_size_limit_is_enforced_regardless_of_declared_size(simulate_upload, declared_bytes, chunks):
    uploads, (error,) = simulate_upload(declared_bytes, *chunks)
    assert not uploads
    assert "an upload may have" in error


def test_multiple_files_are_split_and_uniquely_named():
    uploads = []
    button = upload.UploadButton(lambda name, content: uploads.append((name, content)), pytest.fail)
    button.handle_message({"names": ["a.csv", "b.csv", "a.csv"], "sizes": [2, 0, 3]})
    button.handle_message({"start": 0, "chunk": b"12345"})
    assert uploads == [("a.csv and 2 other files", {"a.csv": b"12", "b.csv": b"", "a.csv (2)": b"345"})]


def test_truncated_upload_is_rejected(simulate_upload):
    uploads, (error,) = simulate_upload(8, b"1234", b"")
    assert not uploads
    assert "changed" in error
