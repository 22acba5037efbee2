import json

from ridgeci_core.maps import View


def test_export_never_uses_draft_band(explorer):
    files = []

    def export_on_draft(event):
        if event.new and event.new.result.settings.n_boot < 1000 and not files:
            explorer.export_controller.export_file(
                "summary.json", files.append, explorer.store.report_error, "test"
            )

    explorer.param.watch(export_on_draft, "band")
    explorer.param.update(bandwidth=0.3, n_boot=1000)
    explorer.worker.wait_until_idle()
    assert json.loads(files[0].content)["threshold"] == explorer.band.result.threshold


def test_inapplicable_writer_is_rejected(explorer):
    explorer.export_controller.export_file("band.ply", print, explorer.store.report_error, "test")
    explorer.worker.wait_until_idle()
    assert "'band.ply'" in explorer.error


def test_script_reproduces_displayed_figure(explorer, tmp_path, monkeypatch):
    files = []
    explorer.analysis_controller.update_state(view=View(0.0, 1.5, -1.0, 0.2))
    explorer.worker.wait_until_idle()
    explorer.analysis_controller.toggle_pin()
    explorer.param.update(alpha=0.3, hidden_layers=explorer.hidden_layers | {"points"})
    for name in ("figure.png", "reproduce.py"):
        explorer.export_controller.export_file(name, files.append, explorer.store.report_error, name)
        explorer.worker.wait_until_idle()
    monkeypatch.chdir(tmp_path)
    exec(files[1].content, {})
    assert b"pinned=" in files[1].content
    assert hash((tmp_path / "reproduced/figure.png").read_bytes()) == hash(files[0].content)
