"""The storage arguments of `serve`, and the host's command `shares`."""

import pytest

from ridgeci_app.cli import serve
from ridgeci_app.model.share_store import ShareStore
from ridgeci_app.model.sharing_options import Audience
from tests.app.model.test_sharing import SAVED_CONTENTS


@pytest.fixture
def get_sharing_options(run_cli, monkeypatch, tmp_path):
    """A function that returns the `SharingOptions` that `ridgeci serve *arguments` would run with."""
    calls = []
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setattr(serve, "run_server", lambda *arguments, sharing, **options: calls.append(sharing))

    def run_serve(*arguments):
        assert run_cli("serve", *arguments).exit_status == 0
        return calls.pop()

    return run_serve


def test_sharing_follows_login_mode_and_port(get_sharing_options, tmp_path):
    default = get_sharing_options()
    assert (default.directory, default.audience) == (tmp_path / "ridgeci/shares/port-5006", Audience.LOCAL)
    assert get_sharing_options("--port", 5007).directory != default.directory
    assert get_sharing_options("--login").audience is Audience.LOGGED_IN
    assert get_sharing_options("--storage-quota", 0) is None
    assert get_sharing_options("--public") is None
    public = get_sharing_options("--public", "--storage-directory", tmp_path, "--storage-quota", 0.5)
    assert (public.directory, public.audience, public.quota_bytes) == (tmp_path, Audience.PUBLIC, 5e8)
    assert not list(tmp_path.iterdir())


def test_invalid_storage_argument_is_rejected(run_cli):
    assert "must be a directory" in run_cli("serve", "--port", 0, "--storage-directory", __file__).stderr
    assert "at least 0" in run_cli("serve", "--port", 0, "--storage-quota", -1).stderr


def test_host_lists_and_deletes_shares(get_sharing_options, run_cli):
    store = ShareStore(get_sharing_options())
    share = store.add_share(SAVED_CONTENTS, "Ring", "owner", "ann")
    assert run_cli("shares").stdout.splitlines()[1].endswith("Ring (ann)")
    assert "'typo'" in run_cli("shares", "--delete", share.share_id, "typo").stderr
    assert store.list_shares() == [share]
    assert run_cli("shares", "--delete", f"http://localhost/?data=shared-{share.share_id}").exit_status == 0
    assert store.list_shares() == []
