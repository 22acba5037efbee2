"""Links that were created for an uploaded file, and that apply only when that file is opened."""

from dataclasses import dataclass
from urllib.parse import parse_qs

from ridgeci_app.model.navigation import Query
from ridgeci_app.model.query_format import FILE_KEYS, QUERY_KEYS, encode_query
from ridgeci_app.model.sources import UPLOAD_KEY, DataSource

PENDING_KEY = "pending"
"""The query key of each pending link, as a nested query, while the URL describes another analysis."""
_MAX_PENDING_LINKS = 3
_MAX_NAME_LENGTH = 80


@dataclass(frozen=True)
class PendingLink:
    """A `query` whose data are an upload."""

    query: Query

    @property
    def file_name(self) -> str:
        """The name of the file; empty in a link from a release that did not record it."""
        return " ".join(self.query.get("file", [""])[-1].split())[:_MAX_NAME_LENGTH]

    @property
    def digest(self) -> str:
        """The `DataSource.digest` of the file; empty if it is not recorded."""
        return self.query.get("digest", [""])[-1]

    @property
    def query_string(self) -> str:
        """The encoded `query`."""
        return encode_query(self.query)

    def matches_source(self, source: DataSource) -> bool:
        """Return whether `source` has the contents of the link's file. Its name is irrelevant."""
        return source.key == UPLOAD_KEY and source.digest == self.digest


def requires_upload(query: Query) -> bool:
    """Return whether `query` was created for an uploaded file."""
    return query.get("data") == [UPLOAD_KEY]


def find_pending_links(query: Query) -> tuple[PendingLink, ...]:
    """Return `query` itself if it requires an upload, and then the links under its `PENDING_KEY`."""
    nested_queries = [
        parse_qs(text, keep_blank_values=True) for text in query.get(PENDING_KEY, [])[:_MAX_PENDING_LINKS]
    ]
    keys = ("data", *FILE_KEYS, *QUERY_KEYS)
    return tuple(
        PendingLink({key: link_query[key] for key in keys if key in link_query})
        for link_query in (query, *nested_queries)
        if requires_upload(link_query)
    )[:_MAX_PENDING_LINKS]
