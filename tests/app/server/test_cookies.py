from types import SimpleNamespace

from ridgeci_app.server import cookies


def test_cookie_name_differs_by_port_and_prefix(monkeypatch):
    def get_cookie_name(host, path):
        monkeypatch.setattr(cookies, "config", SimpleNamespace(cookie_path=path))
        return cookies._qualify_name(SimpleNamespace(host=host), "login")

    hosts = ("localhost", "localhost:5006", "localhost:5007", "[::1]:5008")
    names = {get_cookie_name(host, path) for host in hosts for path in ("/", "/ridges/")}
    assert len(names) == 8
    assert get_cookie_name("localhost:5006", "/") in names
