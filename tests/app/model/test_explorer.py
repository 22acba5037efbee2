import gc
import json
import weakref

import numpy as np
import pytest
import shapely

from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.sources import DataSpec
from ridgeci_core import confidence_region, maps
from ridgeci_core.bootstrap.replicates import Resampler
from ridgeci_core.reading import Range


def set_and_wait(explorer, **inputs):
    explorer.param.update(inputs)
    explorer.worker.wait_until_idle()


def upload_frame(explorer, frame, name="mine.csv"):
    explorer.data_controller.open_file(name, frame.to_csv(index=False).encode())
    explorer.worker.wait_until_idle()


def test_results_match_confidence_region(explorer):
    set_and_wait(explorer, alpha=0.2, bandwidth=0.25, bootstrap="multiplier")
    points = explorer.dataset.rows.points
    expected = confidence_region(
        points, alpha=0.2, bandwidth=0.25, adaptive=True, bootstrap="multiplier", n_boot=250
    )
    assert explorer.band.result.threshold == expected.threshold
    np.testing.assert_array_equal(explorer.band.outline, maps.polygons_to_rings(expected.polygons))


def test_ridge_precedes_draft_and_final_bands(explorer):
    replicate_counts = []
    explorer.param.watch(
        lambda event: replicate_counts.append(event.new and event.new.result.settings.n_boot), "band"
    )
    set_and_wait(explorer, bandwidth=0.3, n_boot=1000)
    assert replicate_counts[:2] == [None, 250]
    assert replicate_counts[-1] == 1000
    assert explorer.progress is None


def test_long_outlines_are_drafted_and_then_replaced_by_exact_ones(explorer, monkeypatch):
    monkeypatch.setattr("ridgeci_app.model.results._MIN_DRAFT_VERTICES", 0)
    explorer.analysis_controller.toggle_layer("rho_set")
    explorer.worker.wait_until_idle()
    outputs = []
    explorer.param.watch(lambda event: outputs.append((event.new, explorer.rho_set)), "band")
    set_and_wait(explorer, alpha=0.3, rho_n=1.7)
    (draft, draft_rho_set), (band, rho_set) = outputs
    assert (draft.has_draft_outline, band.has_draft_outline) == (True, False)
    assert draft.result is band.result
    assert explorer.tested_band is band
    np.testing.assert_array_equal(band.outline, maps.polygons_to_rings(band.result.polygons))
    np.testing.assert_array_equal(rho_set, maps.polygons_to_rings(band.result.outline(1.7)))
    assert draft_rho_set is not rho_set


def test_alpha_and_rho_n_never_rerun_bootstrap(explorer, monkeypatch):
    fit, threshold = explorer.fit, explorer.band.result.threshold
    monkeypatch.delattr(Resampler, "map_replicates")
    set_and_wait(explorer, alpha=0.02, rho_n=2.9)
    assert explorer.error == ""
    assert explorer.fit is fit
    assert explorer.band.result.threshold > threshold


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        ("bandwidth", "0", "Bandwidth"),
        ("bandwidth", "1e-30", "Bandwidth"),
        ("alpha", "2", "Risk α"),
        ("n_boot", "3", "Replicates"),
        ("n_boot", "many", "Replicates"),
        ("ridge_dim", "2", "The ridge's dimension"),
    ],
)
def test_invalid_setting_is_reported_and_state_is_kept(explorer, name, text, label):
    settings, band = explorer.settings, explorer.band
    explorer.analysis_controller.set_from_text(name, text)
    explorer.worker.wait_until_idle()
    assert (explorer.error.startswith(f"{label} must"), explorer.error_field) == (True, name)
    assert getattr(explorer, name) == getattr(settings, name)
    assert (explorer.settings, explorer.band, explorer.progress) == (settings, band, None)
    set_and_wait(explorer, alpha=0.3)
    assert explorer.error == ""


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [(b"", "empty"), (b"x\n1\n2\n", "one column"), (b"x,y\n" + b"1,1\n" * 50, "points must")],
)
def test_invalid_file_is_reported_and_analysis_and_view_are_kept(explorer, content, expected_message):
    set_and_wait(explorer, bandwidth=0.3, view=maps.View(0, 1, 0, 1))
    band = explorer.band
    explorer.data_controller.open_file("bad.csv", content)
    explorer.worker.wait_until_idle()
    assert expected_message in explorer.error
    assert (explorer.band, explorer.bandwidth, explorer.view) == (band, 0.3, maps.View(0, 1, 0, 1))


def test_changing_statistic_resets_rho_n(explorer):
    set_and_wait(explorer, rho_n=2.0)
    set_and_wait(explorer, statistic="raw")
    assert explorer.band.result.settings.rho == 0


def test_truth_is_available_only_for_log_density(explorer):
    assert explorer.truth is not None
    set_and_wait(explorer, log_density=False)
    assert explorer.truth is None


def test_ambiguous_columns_raise_prompt(explorer, quakes):
    band = explorer.band
    upload_frame(explorer, quakes.set_axis(["a", "b", "c", "d"], axis=1))
    assert explorer.band is band
    assert "Which columns" in str(explorer.prompt)
    explorer.selection_controller.set_columns(("b", "a"), "earth")
    explorer.worker.wait_until_idle()
    assert explorer.prompt is None
    assert explorer.band.result.geometry.unit == "km"


def test_four_coordinates_raise_prompt(explorer, quakes):
    upload_frame(explorer, quakes.assign(time=quakes.mag**2).set_axis(["x1", "x2", "x3", "x4"], axis=1))
    assert "4 coordinates" in str(explorer.prompt)
    assert "ridgeci fit" in str(explorer.prompt)


def test_rows_are_skipped_filtered_weighted_and_grouped(explorer, quakes):
    quakes.loc[:4, "lat"] = np.nan
    upload_frame(explorer, quakes)
    explorer.selection_controller.update_selection(filters=(Range("mag", 3),), weights="mag")
    explorer.selection_controller.update_selection(groups="time", block_days=5)
    explorer.worker.wait_until_idle()
    rows, sample = explorer.dataset.rows, explorer.band.result.sample
    assert (rows.n_skipped, len(rows.points)) == (5, (quakes.mag[5:] >= 3).sum())
    assert sample.weights is not None
    assert 30 < sample.groups.max() < 41


def test_window_is_suggested_and_bounding_box_keeps_all_points(explorer, library):
    explorer.data_controller.open_spec(DataSpec(library.sources["noise"]))
    explorer.worker.wait_until_idle()
    assert explorer.hints.needs_window
    explorer.shape_controller.use_bounding_box()
    explorer.worker.wait_until_idle()
    assert not explorer.hints.needs_window
    assert len(explorer.projected_data.xy) == 2000


def test_view_keeps_its_center_when_projection_changes(explorer, quakes):
    upload_frame(explorer, quakes)
    set_and_wait(explorer, view=maps.View(100, 400, 0, 200))
    old_center = explorer.projected_data.projection.unproject_points(np.array([explorer.view.center]))
    explorer.selection_controller.update_selection(filters=(Range("lat", -20),))
    explorer.worker.wait_until_idle()
    new_center = explorer.projected_data.projection.unproject_points(np.array([explorer.view.center]))
    np.testing.assert_allclose(new_center, old_center, atol=0.02)


def test_reference_lines_are_compared_with_band(explorer):
    circle = shapely.Point(0, 0).buffer(5).exterior
    explorer.shape_controller.open_lines(
        "far.json", json.dumps(shapely.geometry.mapping(shapely.LineString(circle))).encode()
    )
    explorer.worker.wait_until_idle()
    assert explorer.hints.line_comparison == "None of the lines lies in the searched area."
    assert explorer.dataset.lines is explorer.lines
    assert explorer.dataset.analysis is explorer.projected_data.dataset.analysis


def test_sessions_share_examples_but_not_uploads(explorer, library, quakes):
    second_explorer = Explorer(library, data=explorer.data, n_boot=250)
    set_and_wait(second_explorer, alpha=0.2)
    assert second_explorer.band.result.stages.resampling is explorer.band.result.stages.resampling
    upload_frame(second_explorer, quakes)
    table = weakref.ref(second_explorer.dataset.table)
    second_explorer.worker.close()
    del second_explorer
    gc.collect()
    assert table() is None


def test_shared_cache_is_bounded():
    library = DatasetRegistry(cache_bytes=1e9)
    references = [
        weakref.ref(library.load_dataset(DataSpec(library.default_source, 100, seed))) for seed in range(10)
    ]
    gc.collect()
    assert [reference() is not None for reference in references] == [False] * 7 + [True] * 3


def test_random_actions_match_fresh_computation(explorer, library, quakes):
    rng = np.random.default_rng(0)
    content = quakes.assign(depth=100 * quakes.mag).to_csv(index=False).encode()

    def choose_random(*options):
        return options[rng.integers(len(options))]

    def make_setter(name, *options):
        return lambda: explorer.analysis_controller.update_state(**{name: choose_random(*options)})

    def set_random_window():
        if explorer.projected_data.box:
            explorer.viewport_controller.move_slice(2)
        corners = np.array(explorer.projected_data.default_extent.scale_extent(choose_random(0.01, 0.8, 1)))[
            [[0, 2], [1, 2], [1, 3], [0, 3]]
        ]
        explorer.shape_controller.set_window(
            choose_random(None, explorer.projection.unproject_polygon(corners))
        )

    def move_random_slice():
        if explorer.projected_data.box:
            explorer.viewport_controller.move_slice(choose_random(0, 1, 2), choose_random(None, -1e9, 0.5))

    actions = [
        lambda: explorer.analysis_controller.update_state(
            bandwidth=choose_random(None, 0, explorer.fit.result.bandwidth * choose_random(0.9, 1.1))
        ),
        make_setter("alpha", 0.01, 0.1, 0.4, 7),
        make_setter("rho_n", None, 0.0, 0.5, 2.0, -1),
        make_setter("n_boot", 100, 250, 400),
        make_setter("bootstrap", "empirical", "multiplier"),
        make_setter("statistic", "standardized", "raw"),
        make_setter("target", "smoothed", "unsmoothed"),
        make_setter("log_density", True, False),
        make_setter("density_floor", 0.0, 0.05, 0.3),
        make_setter("rng", 0, 1),
        make_setter("hidden_layers", frozenset(), frozenset({"rho_set"})),
        lambda: setattr(explorer, "probe", tuple(choose_random(*explorer.fit.result.sample.coordinates[:9]))),
        lambda: explorer.data_controller.open_spec(
            DataSpec(library.sources[choose_random("flat-ring", "noise", "polar-ring")], n=300)
        ),
        lambda: explorer.data_controller.open_spec(
            DataSpec(library.sources[choose_random("junction", "sheet")], n=200)
        ),
        lambda: explorer.selection_controller.update_selection(
            columns=choose_random(("lon", "lat"), ("lon", "lat", "depth"))
        ),
        make_setter("ridge_dim", 1, 2, 3),
        lambda: explorer.param.update(
            dict.fromkeys(("diagnostics_open", "catalogue_open"), choose_random(True, False))
        ),
        lambda: explorer.viewport_controller.select_feature(choose_random(0, 1, 99)),
        move_random_slice,
        lambda: explorer.data_controller.open_file("quakes.csv", choose_random(content, b"")),
        lambda: explorer.data_controller.update_spec(seed=choose_random(0, 1, 2)),
        lambda: explorer.selection_controller.update_selection(filters=choose_random((), (Range("mag", 3),))),
        set_random_window,
        explorer.analysis_controller.toggle_pin,
        explorer.analysis_controller.reset_settings,
        *[explorer.store.undo] * 2,
        explorer.store.redo,
        lambda: explorer.data_controller.open_source(
            choose_random(library.sources["flat-ring"], *explorer.uploads)
        ),
    ]
    errors, final_modes = set(), set()
    explorer.param.watch(lambda event: errors.add(event.new), "error")
    for _ in range(10):
        for _ in range(30):
            choose_random(*actions)()
            choose_random(*[explorer.worker.run_callbacks] * 7, explorer.worker.wait_until_idle)()
        set_and_wait(explorer)
        fresh = Explorer(
            DatasetRegistry(),
            **vars(explorer.state),
            diagnostics_open=explorer.diagnostics_open,
            catalogue_open=explorer.catalogue_open,
        )
        fresh.store.start()
        fresh.worker.wait_until_idle()
        final_modes.add((bool(explorer.projected_data.box), explorer.diagnostics_open))
        assert (explorer.progress, explorer.band.result.settings) == (None, explorer.settings)
        assert (explorer.store.requested_state, explorer.pending) == (explorer.state, False)
        assert explorer.projected_data.spec == explorer.data
        for get_output in (
            lambda e: e.pinned_band and e.pinned_band.result.threshold,
            lambda e: e.fit.ridge,
            lambda e: e.band.outline.vertices if e.projected_data.box else e.band.outline,
            lambda e: e.catalogue_open and e.graph.junctions,
            lambda e: e.diagnostics_open and e.diagnostics and e.diagnostics.sharpness,
            lambda e: e.band.result.suprema,
            lambda e: e.significant_ridge,
            lambda e: e.rho_set,
            lambda e: e.cut.offsets,
            lambda e: e.truth and e.truth.uncovered_points,
        ):
            np.testing.assert_array_equal(get_output(explorer), get_output(fresh))
    assert (
        {is_3d for is_3d, _ in final_modes}
        == {has_diagnostics for _, has_diagnostics in final_modes}
        == {True, False}
    )
    assert not any("could not be computed" in error for error in errors)
