"""The store of shared analyses, and each session's access to it."""

import errno
from pathlib import Path

import numpy as np
import pytest

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.query_format import to_query
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.share_store import MISSING_SHARE_MESSAGE, ShareStore, normalize_title
from ridgeci_app.model.sharing_options import Audience, SharingOptions
from ridgeci_core import Settings
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.maps import View
from ridgeci_core.reading import Range
from ridgeci_core.writing import SavedAnalysis, open_analysis

SMALL_DATASET = Dataset.of_example(EXAMPLES["flat-ring"], 200)
SAVED_CONTENTS = SavedAnalysis(SMALL_DATASET, Settings(n_boot=50)).to_bytes()


def create_registry(directory, audience=Audience.LOGGED_IN):
    return DatasetRegistry(share_store=ShareStore(SharingOptions(directory, audience)))


def open_session(registry, query=None, user_name="", browser_key="key"):
    explorer = Explorer(registry, user_name=user_name)
    explorer.share_controller.set_browser_key(browser_key)
    if query:
        explorer.query_controller.apply_query(query)
    explorer.worker.wait_until_idle()
    return explorer


def share_analysis(explorer, title):
    explorer.share_controller.share_analysis(title)
    explorer.worker.wait_until_idle()
    return explorer.share_controller.new_share


def test_share_opens_identically_in_other_session_and_after_restart(tmp_path, quakes):
    directory = tmp_path / "shares"
    author = open_session(create_registry(directory), user_name="ann@example.org")
    colleague = open_session(author.registry)
    author.data_controller.open_file("mine.csv", quakes[:250].to_csv(index=False).encode())
    author.worker.wait_until_idle()
    author.selection_controller.update_selection(filters=(Range("mag", 2.5),))
    author.param.update(alpha=0.3, n_boot=50, view=View(0.0, 1.0, 0.0, 1.0))
    author.worker.wait_until_idle()
    assert not directory.exists()
    share = share_analysis(author, "Fiji")
    link = {"data": [f"shared-{share.share_id}"]}
    assert [path.name for path in directory.iterdir()] == [f"{share.share_id}.ridgeci"]

    colleague.worker.wait_until_idle()
    assert colleague.share_controller.listed_shares == (share,)
    colleague.share_controller.open_share(share)
    colleague.worker.wait_until_idle()
    assert to_query(colleague.state) == link
    assert "ann@example.org" in colleague.data.source.description
    colleague.alpha = 0.2
    colleague.worker.wait_until_idle()
    assert open_session(author.registry, to_query(colleague.state)).state == colleague.state

    for registry in (author.registry, create_registry(directory)):
        reopened = open_session(registry, link)
        assert (reopened.error, reopened.settings, reopened.view) == ("", author.settings, author.view)
        np.testing.assert_array_equal(reopened.band.outline, author.band.outline)


@pytest.mark.parametrize(
    ("audience", "author", "same_user", "other_user", "is_listed", "is_deletable"),
    [
        (Audience.LOCAL, ("", "a"), ("", "a"), ("", "b"), True, True),
        (Audience.LOGGED_IN, ("", "a"), ("", "a"), ("", "b"), True, False),
        (Audience.LOGGED_IN, ("Ann", "a"), ("ann", "b"), ("bob", "a"), True, False),
        (Audience.PUBLIC, ("", "a"), ("", "a"), ("", "b"), False, False),
    ],
    ids=["no-login", "password", "oauth", "public"],
)
def test_access_by_login_mode(tmp_path, audience, author, same_user, other_user, is_listed, is_deletable):
    registry = create_registry(tmp_path, audience)
    explorer = open_session(registry, {"data": ["flat-ring"], "n": ["100"], "n_boot": ["20"]}, *author)
    first, second = (share_analysis(explorer, title) for title in ("First", "Second"))
    other_controller = open_session(registry, None, *other_user).share_controller
    assert other_controller.listed_shares == ((second, first) if is_listed else ())
    other_controller.delete_share(first.share_id)
    open_session(create_registry(tmp_path, audience), None, *same_user).share_controller.delete_share(
        second.share_id
    )
    assert registry.share_store.list_shares() == ([] if is_deletable else [first])


def test_deleted_or_malformed_link_applies_nothing(tmp_path):
    registry = create_registry(tmp_path / "shares")
    registry.default_source = registry.sources["flat-ring"]
    (tmp_path / "outside.ridgeci").write_bytes(SAVED_CONTENTS)
    share = registry.share_store.add_share(SAVED_CONTENTS, "Ring", "owner")
    key = f"shared-{share.share_id}"
    source = registry.load_source(key)
    assert registry.load_source(key) is source
    registry.share_store.get_path(share).unlink()
    for missing_key in (key, "shared-../outside"):
        with pytest.raises(ValueError, match="not on the server"):
            registry.load_source(missing_key)
    explorer = open_session(registry, {"data": [key], "filter": ["x~0~"], "alpha": ["0.3"]})
    assert (explorer.error, explorer.data.selection, explorer.alpha) == (MISSING_SHARE_MESSAGE, None, 0.1)


def test_quota_counts_existing_shares_until_they_are_deleted(tmp_path):
    store = ShareStore(SharingOptions(tmp_path, quota_bytes=1.5 * len(SAVED_CONTENTS)))
    share = store.add_share(SAVED_CONTENTS, "First", "owner")
    with pytest.raises(ValueError, match=r"needs [\d.]+ kB, but only"):
        store.add_share(SAVED_CONTENTS, "Second", "owner")
    store.delete_share(share)
    share = store.add_share(SAVED_CONTENTS, "Second", "owner")
    assert open_analysis(store.get_path(share))[1].n_boot == 50


def test_failed_write_leaves_no_file(tmp_path, monkeypatch):
    def write_partially(path, contents):
        path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(ValueError, match="could not store the analysis: No space"):
        ShareStore(SharingOptions(tmp_path)).add_share(SAVED_CONTENTS, "Ring", "owner")
    assert not list(tmp_path.iterdir())


def test_corrupt_file_does_not_hide_other_shares(tmp_path):
    store = ShareStore(SharingOptions(tmp_path))
    share = store.add_share(SAVED_CONTENTS, "Ring", "owner")
    (tmp_path / f"{'a' * 14}.ridgeci").write_bytes(SAVED_CONTENTS[:100])
    assert store.list_shares() == [share]


def test_title_is_one_line_of_text():
    assert normalize_title(" <b>a</b>\n\x1b\u202e ../é\ud800") == "<b>a</b> ../é"
    for title in (" \n", "a" * 81):
        with pytest.raises(ValueError, match="1 to 80 characters"):
            normalize_title(title)
