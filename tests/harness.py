"""Test infrastructure: server subprocesses on loopback, browsers, and a client of Bokeh's protocol."""

import asyncio
import base64
import gzip
import json
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from typing import Any, Self

from playwright.sync_api import Browser, sync_playwright
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

TIMEOUT_SECONDS = 60
SERVE_ARGUMENTS = ("ridgeci_app", "serve", "--port", "0", "--no-browser")
CHROMIUM_ARGUMENTS = (
    # The tabs of a context share one renderer process, which compiles Bokeh's scripts only once.
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
)
type RunningServer = tuple[str, subprocess.Popen[str]]


@contextmanager
def run_server_module(
    *arguments: object, interpreter: Sequence[str] = (sys.executable,), **popen_options: Any
) -> Iterator[RunningServer]:
    """Run `*interpreter -m *arguments`, and yield the URL in its first line of output and the process."""
    command = [*interpreter, "-m", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **popen_options) as process:
        try:
            first_line = process.stdout.readline()
            url_match = re.search(r"http://\S+", first_line)
            assert url_match, f"expected a URL in the server's first line of output; got {first_line!r}"
            yield url_match[0], process
        finally:
            process.kill()


def run_app_server(*arguments: object, **popen_options: Any) -> AbstractContextManager[RunningServer]:
    """Run `ridgeci serve *arguments` on a free port, and yield its URL and the process."""
    return run_server_module(*SERVE_ARGUMENTS, *arguments, **popen_options)


def run_checkout_server(
    python: object, *arguments: object, **popen_options: Any
) -> AbstractContextManager[RunningServer]:
    """Like `run_app_server`, but from the checkout in which the interpreter `python` is installed."""
    # -E and -P keep PYTHONPATH and the working directory from shadowing that checkout's packages.
    return run_app_server(*arguments, interpreter=(str(python), "-E", "-P"), **popen_options)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    """Launch the system's Chromium."""
    path = shutil.which("chromium")
    assert path, "chromium is not on the PATH"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=CHROMIUM_ARGUMENTS) as browser,
    ):
        yield browser


@contextmanager
def launch_firefox() -> Iterator[Browser]:
    """Launch the system's Firefox, which Playwright controls through WebDriver BiDi."""
    path = shutil.which("firefox") or shutil.which("firefox-esr")
    assert path, "neither firefox nor firefox-esr is on the PATH"
    with (
        sync_playwright() as playwright,
        playwright.firefox.launch(channel="moz-firefox", executable_path=path) as browser,
    ):
        yield browser


async def fetch_session_token(url: str, headers: dict[str, str] | None = None) -> str:
    """Request the page at `url`, which creates a session, and return that session's token."""
    response = await AsyncHTTPClient().fetch(url, headers=headers, request_timeout=TIMEOUT_SECONDS)
    return re.search(r'"token":\s*"([^"]+)"', response.body.decode())[1]


async def connect_websocket(url: str, token: str, headers: dict[str, str] | None = None) -> Any:
    """Open the websocket of the page at `url` for the session that `token` names."""
    websocket_url = f"ws{url.removeprefix('http').partition('?')[0]}ws"
    request = HTTPRequest(
        websocket_url, headers=headers, connect_timeout=TIMEOUT_SECONDS, request_timeout=TIMEOUT_SECONDS
    )
    return await websocket_connect(request, subprotocols=["bokeh", token], max_message_size=2**28)


class SessionClient:
    """A lightweight substitute for a browser tab. It receives every message and renders nothing.

    Attributes
    ----------
    models : dict
        The attributes of each Bokeh model, by its ID.
    """

    def __init__(self, websocket: Any) -> None:
        websocket.protocol.set_nodelay(True)  # as browsers do
        self.models: dict[str, dict[str, Any]] = {}
        self._websocket = websocket
        self._message_ids = count()
        self._message_received = asyncio.Event()
        self._html_models: list[dict[str, Any]] = []
        self._data_update_counts: Counter[str] = Counter()
        self._acknowledged: set[str] = set()
        """The IDs of the requests that have a reply, and the types of the server's other messages."""
        self._is_disconnected = False
        self._reader_task = asyncio.create_task(self._read_messages())

    @classmethod
    async def open_session(cls, url: str, headers: dict[str, str] | None = None) -> Self:
        """Create a session at `url`, pull its document, and report the page as rendered."""
        token = await fetch_session_token(url, headers)
        tab = cls(await connect_websocket(url, token, headers))
        await tab.wait_until(lambda: "ACK" in tab._acknowledged)
        tab._send_message("PULL-DOC-REQ", {})
        await tab.wait_until(lambda: tab.models)
        tab._send_event("document_ready", {})
        for model_id, model in tab.models.items():
            if "x_range" in model:  # a plot's size determines the resolution of the server's rasters
                width, height = (720, 600) if model.get("name") == "map" else (300, 180)
                tab._set_attribute(model_id, "inner_width", width)
                tab._set_attribute(model_id, "inner_height", height)
        return tab

    async def close(self) -> None:
        """Close the websocket with the code of a closing browser tab."""
        self._websocket.close(1001)
        await self._reader_task

    def find_model_id(self, **attributes: Any) -> str:
        """Return the ID of the first model that has all of `attributes`."""
        return next(key for key, model in self.models.items() if attributes.items() <= model.items())

    def has_text(self, text: str) -> bool:
        """Return whether the HTML of any component contains `text`."""
        return any(text in model["html"] for model in self._html_models)

    @property
    def is_busy(self) -> bool:
        """Whether the page shows a progress message."""
        return any("text progress" in model["html"] and "…" in model["html"] for model in self._html_models)

    async def wait_until_idle(self) -> None:
        """Wait until a band is shown and no computation is in progress."""
        await self.wait_until(lambda: self.has_text("confidence") and not self.is_busy)

    async def move_slider(self, setting: str, value: float) -> float:
        """Set the slider of `setting` to `value`, and return the seconds until the new band arrives."""
        label, expected_text = {
            "alpha": ("Risk", f"{100 * (1 - value):.4g}% confidence"),
            "rho_n": ("Reach", "confidence"),
            "bandwidth": ("Bandwidth", f"(median {value:.3g})"),
        }[setting]
        # Both layers arrive in one message, but rho_n may leave the band unchanged.
        layer_name = "rho_set" if setting == "rho_n" else "possible"
        source_id = self.models[self.find_model_id(name=layer_name)]["data_source"]["id"]
        slider_id = next(key for key, model in self.models.items() if _is_slider(model, label))
        start_time = time.perf_counter()
        previous_update_count = self._data_update_counts[source_id]
        request_id = self._set_attribute(slider_id, "value", value)
        await self.wait_until(
            lambda: (
                request_id in self._acknowledged
                and self._data_update_counts[source_id] > previous_update_count
                and self.has_text(expected_text)
            )
        )
        return time.perf_counter() - start_time

    def upload_file(self, name: str, content: bytes) -> None:
        """Upload `content`, which must fit in one chunk, as the file `name`."""
        data_id = self.find_model_id(accepts_drops=True)
        widget_id = next(key for key, model in self.models.items() if _has_data_model(model, data_id))
        chunk_message = {
            "start": 0,
            "chunk": {"type": "bytes", "data": base64.b64encode(gzip.compress(content)).decode()},
        }
        for message in ({"names": [name], "sizes": [len(content)]}, chunk_message):
            self._send_event("data_event", {"model": {"id": widget_id}, "data": _encode_map(message)})

    async def wait_until(self, predicate: Callable[[], Any]) -> None:
        """Wait until `predicate()` is true. Raise `ConnectionError` if the connection ends first."""
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while not predicate():
                if self._is_disconnected:
                    raise ConnectionError("the server closed the websocket or sent an ERROR message")
                self._message_received.clear()
                await self._message_received.wait()

    def _set_attribute(self, model_id: str, attribute: str, value: Any) -> str:
        change = {"kind": "ModelChanged", "model": {"id": model_id}, "attr": attribute, "new": value}
        return self._send_message("PATCH-DOC", {"events": [change]})

    def _send_event(self, name: str, values: dict[str, Any]) -> None:
        event = {"type": "event", "name": name, "values": _encode_map(values)}
        change = {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}
        self._send_message("PATCH-DOC", {"events": [change]})

    def _send_message(self, message_type: str, content: dict[str, Any]) -> str:
        """Send the header, metadata and content frames of a message, and return its ID."""
        header = {"msgid": str(next(self._message_ids)), "msgtype": message_type}
        for frame in (header, {}, content):
            self._websocket.write_message(json.dumps(frame))
        return header["msgid"]

    async def _read_messages(self) -> None:
        while (header_text := await self._websocket.read_message()) is not None:
            header = json.loads(header_text)
            frame_count = 2 + 2 * header.get("num_buffers", 0)
            frames = [await self._websocket.read_message() for _ in range(frame_count)]
            if None in frames or header["msgtype"] == "ERROR":
                break
            self._acknowledged.add(header.get("reqid", header["msgtype"]))
            json.loads(frames[1], object_hook=self._record_object)
            self._message_received.set()
        self._is_disconnected = True
        self._message_received.set()

    def _record_object(self, item: dict[str, Any]) -> dict[str, Any]:
        """Apply the JSON object `item` to `models` if it is a model or a change, and return it."""
        if item.get("type") == "object" and "id" in item:
            model = item.get("attributes", {})
            self.models[item["id"]] = model
            if "html" in model:
                self._html_models.append(model)
        elif item.get("kind") == "ColumnDataChanged" or item.get("attr") == "data":
            self._data_update_counts[item["model"]["id"]] += 1
        elif item.get("kind") == "ModelChanged":
            self.models.setdefault(item["model"]["id"], {})[item["attr"]] = item["new"]
        return item


def _is_slider(model: dict[str, Any], label: str) -> bool:
    return "description" in model and model.get("label", "").startswith(label)


def _has_data_model(model: dict[str, Any], data_id: str) -> bool:
    return isinstance(model.get("data"), dict) and model["data"].get("id") == data_id


def _encode_map(values: dict[str, Any]) -> dict[str, Any]:
    return {"type": "map", "entries": list(values.items())}
