"""A link that was made for an upload stays in the URL, and applies only to its own file."""

from urllib.parse import parse_qs

import pytest

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.views.pending_links import PendingLinksView
from ridgeci_app.views.url_sync import UrlSyncView
from ridgeci_core.dataset import Dataset
from ridgeci_core.examples import EXAMPLES
from ridgeci_core.reading import Range

FILE_CONTENTS, OTHER_CONTENTS = (
    Dataset.of_example(EXAMPLES["flat-ring"], 200, seed).table.frame.to_csv(index=False).encode()
    for seed in (1, 2)
)


class Session:
    """The URL and the notices of a page that was opened with `query_string`."""

    def __init__(self, registry, query_string="", resumed_history=None):
        self.explorer = Explorer(registry)
        query = parse_qs(query_string, keep_blank_values=True)
        self.url_sync = UrlSyncView(self.explorer, query, resumed_history)
        self.notices = PendingLinksView(self.explorer).layout
        self.url_sync.start_analysis()
        self.url_sync.start_syncing()
        self.explorer.worker.wait_until_idle()

    @property
    def query_string(self):
        return self.url_sync.layout.query

    @property
    def notice_text(self):
        return " ".join(item["text"] for item in self.notices.items)

    def open_file(self, name, contents):
        self.explorer.query_controller.open_file(name, contents)
        self.explorer.worker.wait_until_idle()

    def click_notice(self, action):
        self.notices.handle_message({"key": self.notices.items[0]["key"], "action": action})
        self.explorer.worker.wait_until_idle()

    def reload(self, *, resume=False):
        history = self.explorer.store.committed_history if resume else None
        return Session(self.explorer.registry, self.query_string, history)


@pytest.fixture(scope="module")
def author(tmp_path_factory):
    """A session that has uploaded and filtered `FILE_CONTENTS`, on a server with a small default data set."""
    path = tmp_path_factory.mktemp("hosted") / "hosted.csv"
    path.write_bytes(OTHER_CONTENTS)
    session = Session(DatasetRegistry([path]), "n_boot=50&alpha=0.3")
    session.open_file("mine & yours.csv", FILE_CONTENTS)
    session.explorer.selection_controller.update_selection(filters=(Range("x", -0.5),))
    session.explorer.worker.wait_until_idle()
    return session


def test_link_survives_reload_and_disconnect_then_applies_to_renamed_file(author):
    session = author.reload().reload().reload(resume=True)
    assert session.query_string == author.query_string
    assert "waiting for “mine & yours.csv”" in session.notice_text
    assert session.explorer.alpha == 0.1
    session.open_file("renamed.csv", FILE_CONTENTS)
    assert session.explorer.band.result.threshold == author.explorer.band.result.threshold
    assert (session.notice_text, "pending" in session.query_string) == ("", False)
    assert session.reload(resume=True).notice_text == ""


def test_other_file_with_same_name_opens_unchanged_and_link_stays_pending(author):
    session = author.reload()
    session.open_file("mine & yours.csv", OTHER_CONTENTS)
    assert (len(session.explorer.projected_data.xy), session.explorer.alpha) == (200, 0.1)
    assert "another version" in session.notice_text
    assert "pending" not in session.url_sync.layout.shared_query
    session = session.reload()
    assert len(session.notices.items) == 2
    session.open_file("mine & yours.csv", FILE_CONTENTS)
    assert (session.explorer.alpha, len(session.notices.items)) == (0.3, 1)
    session.click_notice(None)
    assert "pending" not in session.query_string


def test_link_without_digest_applies_only_on_request(author):
    session = Session(author.explorer.registry, "data=upload&column=x&column=y&filter=x~0~&n_boot=50")
    session.open_file("other.csv", OTHER_CONTENTS)
    assert session.explorer.dataset.selection.filters == ()
    session.click_notice(session.notices.items[0]["actions"][0])
    assert (session.explorer.dataset.selection.filters, session.notice_text) == ((Range("x", 0),), "")
