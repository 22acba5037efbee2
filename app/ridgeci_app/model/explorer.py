"""The observable model behind the page."""

from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np
import param
import shapely

from ridgeci_app.model.controllers.analysis import AnalysisController
from ridgeci_app.model.controllers.data import DataController
from ridgeci_app.model.controllers.export import DisplaySnapshot, ExportController
from ridgeci_app.model.controllers.input_tasks import InputTaskRunner
from ridgeci_app.model.controllers.query import QueryController
from ridgeci_app.model.controllers.selection import SelectionController
from ridgeci_app.model.controllers.shapes import ShapeController
from ridgeci_app.model.controllers.share import ShareController
from ridgeci_app.model.controllers.viewport import ViewportController
from ridgeci_app.model.diagnostics import FeatureGraph, RidgeDiagnostics
from ridgeci_app.model.display import (
    is_thin_slice,
    resolve_invisible_layers,
    resolve_projection,
    select_palette,
)
from ridgeci_app.model.display_query import DEFAULT_HIDDEN_LAYERS, VIEWPORT_FIELDS
from ridgeci_app.model.footprint import FootprintProposal
from ridgeci_app.model.formatting import LABELS
from ridgeci_app.model.outputs import AnalysisOutputs, OutputStore
from ridgeci_app.model.projected_dataset import ProjectedDataset
from ridgeci_app.model.prompts import PromptRequiredError
from ridgeci_app.model.query_parser import QueryParser
from ridgeci_app.model.registry import DatasetRegistry
from ridgeci_app.model.results import ConfidenceBand, JobProgress, ResultHints, RidgeFit, TruthComparison
from ridgeci_app.model.runner import AnalysisRunner
from ridgeci_app.model.sources import DataSource, DataSpec
from ridgeci_app.model.state import SETTING_NAMES, STATE_FIELDS, AnalysisState
from ridgeci_app.model.store import ErrorReport, StateStore
from ridgeci_app.model.trials import ShuffleTrials, StabilityTrials
from ridgeci_app.model.worker import Worker
from ridgeci_core import Settings, maps
from ridgeci_core.dataset import Dataset
from ridgeci_core.frontend import (
    MAX_REPLICATES,
    MIN_REPLICATES,
    Array,
    BandCrossing,
    SampleComparison,
    Stability,
    Transect,
)
from ridgeci_core.maps import SWITCHABLE_LAYERS, select_visible_layers
from ridgeci_core.runtime import LRUCache

_DEFAULT_SETTINGS = Settings()
_PRIVATE_CACHE_SIZE = 3
_COMMITTED_FIELDS = ("lines", "hidden_layers", "tolerance", *VIEWPORT_FIELDS)
_OUTPUT_NAMES = (*(output.name for output in fields(AnalysisOutputs)), "stability")


class Explorer(param.Parameterized):
    """One session's analysis. It composes the stores and controllers, and mirrors the stores as parameters.

    Views watch the parameters and call the controllers. Setting an input parameter requests that change.
    Nothing is computed before the first request or `store.start()`. Without a page, call
    `worker.wait_until_idle()` to receive the outputs.

    Parameters
    ----------
    library : DatasetRegistry
    worker : Worker, optional
        The default is a new one.
    user_name : str
        As for `ShareController`.
    **params
        Initial values of parameters, or of fields of `AnalysisState`.
    """

    # Inputs: the requested `Settings`, which validates them. Controls use the label, doc and bounds.
    bandwidth = param.Number(
        None,
        allow_None=True,
        bounds=(0, None),
        inclusive_bounds=(False, True),
        label=LABELS["bandwidth"],
        doc="Wider is smoother, but blurs fine detail.",
    )
    adaptive = param.Boolean(
        None,
        allow_None=True,
        label=LABELS["adaptive"],
        doc="A local bandwidth is narrow on sharp, busy filaments and wide on faint ones.",
    )
    rho_n = param.Number(
        None,
        allow_None=True,
        bounds=(0, None),
        softbounds=(0, 3),
        label=LABELS["rho_n"],
        doc="How far off the ridge the bootstrap looks.",
    )
    alpha = param.Number(
        _DEFAULT_SETTINGS.alpha,
        bounds=(0, 1),
        softbounds=(0.01, 0.5),
        label=LABELS["alpha"],
        doc="The chance that a band or the region misses; the false discovery rate.",
    )
    n_boot = param.Integer(
        _DEFAULT_SETTINGS.n_boot,
        bounds=(MIN_REPLICATES, MAX_REPLICATES),
        softbounds=(100, 10_000),
        label=LABELS["n_boot"],
        doc="More of them steady the threshold.",
    )
    null_model: param.Selector[str] = param.Selector(
        objects={"The data’s own clumps, at random": "clustered", "Unclustered points": "poisson"},
        label=LABELS["null_model"],
        doc="What a filament must stand out from. With the clumps, ridge that passes only against "
        "unclustered points is a dashed candidate.",
    )
    statistic: param.Selector[str] = param.Selector(
        objects={"Standardized": "standardized", "Raw, as in the paper": "raw"},
        label=LABELS["statistic"],
        doc="Standardized counts nonridgeness in standard errors, so the region is thin in dense data.",
    )
    bootstrap: param.Selector[str] = param.Selector(
        objects={"Empirical": "empirical", "Multiplier": "multiplier"},
        label=LABELS["bootstrap"],
        doc="Empirical redraws the points with replacement. Multiplier gives each a random weight.",
    )
    target: param.Selector[str] = param.Selector(
        objects={"Ridge of the smoothed density": "smoothed", "Ridge of the density itself": "unsmoothed"},
        label=LABELS["target"],
        doc="Smoothing shifts a curved ridge. To cover the unsmoothed one, the region allows for it.",
    )
    log_density: param.Selector[bool] = param.Selector(
        objects={"Log density": True, "Plain density": False},
        label=LABELS["log_density"],
        doc="The logarithm treats faint and rich filaments alike. "
        "Examples know their true ridge for it alone.",
    )
    density_floor = param.Number(
        _DEFAULT_SETTINGS.density_floor,
        allow_None=True,
        bounds=(0, 1),
        inclusive_bounds=(True, False),
        label=LABELS["density_floor"],
        doc="Where ridges are sought. A percentage leaves out that share of the points: the most isolated.",
    )
    ridge_dim = param.Integer(
        _DEFAULT_SETTINGS.ridge_dim,
        bounds=(1, None),
        label="Look for",
        doc="1 for filaments, and in three dimensions 2 for walls.",
    )
    rng = param.Integer(
        _DEFAULT_SETTINGS.rng,
        bounds=(0, None),
        label=LABELS["rng"],
        doc="The same seed always gives the same band and catalogue.",
    )

    # Inputs: fields of the committed `AnalysisState`.
    lines: param.Parameter[tuple[Array, ...]] = param.Parameter(())
    hidden_layers: param.Parameter[frozenset[str]] = param.Parameter(DEFAULT_HIDDEN_LAYERS)
    probe: param.Parameter[tuple[float, ...] | None] = param.Parameter()
    slicing: param.Parameter[tuple[float, ...] | None] = param.Parameter()
    view = param.ClassSelector(class_=maps.View)
    camera: param.Parameter[tuple[float, float] | None] = param.Parameter()
    tolerance = param.Number(None, allow_None=True)

    # Inputs that belong to the page and are not part of the state.
    catalogue_open = param.Boolean(False, doc="Whether to compute `graph`.")
    diagnostics_open = param.Boolean(False, doc="Whether to compute `diagnostics`.")
    dark = param.Boolean(False, doc="Whether the theme is dark.")
    presenting = param.Boolean(False, doc="Whether text and lines are enlarged for a projector.")
    palette: param.Parameter[maps.Palette] = param.Parameter(maps.LIGHT, doc="Set by the two above.")

    # Outputs of the `StateStore`.
    state: param.Parameter[AnalysisState] = param.Parameter(doc="The committed state.")
    data: param.Parameter[DataSpec] = param.Parameter(doc="The data of the requested state.")
    pending = param.Boolean(False, doc="Whether a requested state may still be rejected.")
    can_undo = param.Boolean(False)
    can_redo = param.Boolean(False)
    uploads: param.Parameter[tuple[DataSource, ...]] = param.Parameter((), doc="The retained uploads.")
    error = param.String(doc="Why the last change was rejected; empty if it was not.")
    error_field = param.String(doc="The setting or control that `error` concerns, if any.")

    # Outputs of the `OutputStore`, which `AnalysisOutputs` documents.
    projected_data = param.ClassSelector(class_=ProjectedDataset)
    fit = param.ClassSelector(class_=RidgeFit)
    band = param.ClassSelector(class_=ConfidenceBand)
    rho_set = param.ClassSelector(class_=np.ndarray)
    significant_ridge = param.ClassSelector(class_=np.ndarray)
    tested_band = param.ClassSelector(class_=ConfidenceBand)
    cut = param.ClassSelector(class_=Transect)
    band_crossing = param.ClassSelector(class_=BandCrossing)
    truth = param.ClassSelector(class_=TruthComparison)
    comparison: param.Parameter[SampleComparison | None] = param.Parameter()
    path_marks: param.Parameter[dict[str, Array] | None] = param.Parameter()
    graph = param.ClassSelector(class_=FeatureGraph)
    diagnostics = param.ClassSelector(class_=RidgeDiagnostics)
    hints = param.ClassSelector(class_=ResultHints)
    pinned_band = param.ClassSelector(class_=ConfidenceBand)
    footprint = param.ClassSelector(class_=FootprintProposal)
    shuffles = param.ClassSelector(class_=ShuffleTrials)
    resamples = param.ClassSelector(class_=StabilityTrials)
    stability = param.ClassSelector(class_=Stability)
    progress = param.ClassSelector(class_=JobProgress)
    prompt = param.ClassSelector(class_=PromptRequiredError)

    def __init__(
        self, library: DatasetRegistry, worker: Worker | None = None, *, user_name: str = "", **params: Any
    ) -> None:
        state_changes = {name: params.pop(name) for name in (*SETTING_NAMES, *STATE_FIELDS) if name in params}
        super().__init__(**params)
        self.registry = library
        self.worker = worker = worker or Worker()
        initial_state = AnalysisState(DataSpec(library.default_source)).with_changes(**state_changes)
        self.store = store = StateStore(initial_state)
        self.output_store = output_store = OutputStore()
        load_dataset = partial(library.load_dataset, private_cache=LRUCache(_PRIVATE_CACHE_SIZE))
        self._runner = AnalysisRunner(store, output_store, worker, load_dataset)

        tasks = InputTaskRunner(store, output_store, worker)
        self.analysis_controller = analysis = AnalysisController(store, output_store)
        self.viewport_controller = ViewportController(store, output_store, analysis)
        self.data_controller = data = DataController(store, output_store, tasks)
        self.selection_controller = SelectionController(store, output_store, tasks, data, library.load_table)
        self.shape_controller = ShapeController(store, output_store, tasks, data, analysis)
        self.query_controller = QueryController(store, worker, data, QueryParser(library, load_dataset))
        self.export_controller = ExportController(
            store, output_store, worker, load_dataset, self._capture_display
        )
        self.share_controller = ShareController(
            library, worker, tasks, data, self.export_controller, user_name
        )

        self._published_outputs = output_store.current
        self._published_error: ErrorReport | None = None
        self._publish()
        self._handle_input_events()
        store.subscribe(self._publish)
        output_store.subscribe(self._publish)
        input_names = [*SETTING_NAMES, *_COMMITTED_FIELDS, "catalogue_open", "diagnostics_open"]
        self.param.watch(self._handle_input_events, input_names, queued=True)

    @property
    def settings(self) -> Settings:
        """The requested settings."""
        return self.store.requested_state.settings

    @property
    def dataset(self) -> Dataset:
        """The displayed data with the reference lines, as the writers take it."""
        return self.get_projected_data().attach_lines(self.lines, self.tolerance)

    @property
    def footprint_outline(self) -> shapely.MultiPolygon | None:
        """The outline that is proposed as the window of the displayed data."""
        return self._published_outputs.footprint_outline

    @property
    def projection(self) -> maps.Projection:
        """The projection of the map, which in three dimensions is a slice or a section."""
        return resolve_projection(self.get_fit(), self.slicing)

    @property
    def is_region_primary(self) -> bool:
        """Whether the displayed result has the ridge region as its strong layer."""
        output = self.band or self.fit
        return output is not None and maps.PlotData(output.result).is_region_primary

    @property
    def stale_layers(self) -> tuple[str, ...]:
        """Those of the region's and the band's layers that show an earlier result."""
        if self.band is None:
            return "possible", "band"
        return () if self.tested_band is self.band else ("band",)

    @property
    def selected_feature_index(self) -> int | None:
        """The index in `graph.features` of the feature at the probe."""
        return self.graph.find_nearest_feature(self.probe) if self.graph else None

    @property
    def invisible_layers(self) -> frozenset[str]:
        """The layers that are hidden, or that belong to a closed side tab."""
        return resolve_invisible_layers(
            self.hidden_layers,
            catalogue_open=self.catalogue_open,
            diagnostics_open=self.diagnostics_open,
        )

    @property
    def empty_layers(self) -> frozenset[str]:
        """Those layers of recurrence that have nothing to draw, and need no entry in the legend."""
        return maps.find_empty_recurrence_layers(self.stability)

    @property
    def visible_layers(self) -> list[str]:
        """The names of the layers that are drawn, from bottom to top."""
        return select_visible_layers(2, SWITCHABLE_LAYERS, self.invisible_layers)

    def get_projected_data(self) -> ProjectedDataset:
        """Return `projected_data`, or raise `RuntimeError` if it is None."""
        return self._published_outputs.get_projected_data()

    def get_fit(self) -> RidgeFit:
        """Return `fit`, or raise `RuntimeError` if it is None."""
        return self._published_outputs.get_fit()

    def get_band(self) -> ConfidenceBand:
        """Return `band`, or raise `RuntimeError` if it is None."""
        if self.band is None:
            raise RuntimeError("band is None: the bootstrap has not produced a draft yet")
        return self.band

    def get_figure_options(self) -> maps.Look:
        """Return the options of a figure that matches the screen, except for the pinned band."""
        projection = self.projection
        plane_options: dict[str, Any] = {}
        if isinstance(projection, maps.CrossSection):
            plane_options["section"] = self.slicing
        elif isinstance(projection, maps.AxisSlice):
            plane_options["slicing"] = (
                (projection.axis, projection.position) if is_thin_slice(projection) else None
            )
        return maps.Look(
            show=set(SWITCHABLE_LAYERS) - self.invisible_layers,
            hide=self.invisible_layers,
            view=self.view,
            probe=self.probe,
            camera=self.camera,
            **plane_options,
        )

    def _capture_display(self) -> DisplaySnapshot:
        side_tab = "catalogue" if self.catalogue_open else "diagnostics" if self.diagnostics_open else ""
        return DisplaySnapshot(self.get_figure_options(), side_tab)

    @param.depends("dark", "presenting", watch=True, on_init=True)
    def _update_palette(self) -> None:
        self.palette = select_palette(dark=self.dark, presenting=self.presenting)

    def _get_stored_inputs(self) -> dict[str, Any]:
        """Return the store's value of each input parameter."""
        settings = self.settings
        state = self.store.committed_state
        inputs = {name: getattr(settings, name) for name in SETTING_NAMES}
        return inputs | {name: getattr(state, name) for name in _COMMITTED_FIELDS}

    def _handle_input_events(self, *events: param.parameterized.Event) -> None:
        """Request the input parameters that a widget or a program has set. `_publish` sets no new values."""
        self._runner.include_graph = self.catalogue_open
        self._runner.include_diagnostics = self.diagnostics_open
        stored_inputs = self._get_stored_inputs()
        names = [event.name for event in events if event.name in stored_inputs]
        changes = {name: getattr(self, name) for name in names if getattr(self, name) != stored_inputs[name]}
        if changes:
            is_slider = isinstance(self.param[next(iter(changes))], param.Number)
            self.analysis_controller.update_state(continuous=is_slider, **changes)
        if len(names) < len(events):
            self._runner.refresh_outputs()

    def _publish(self) -> None:
        """Copy both stores to the parameters in one batched update."""
        store = self.store
        if store.error is not self._published_error and store.error and store.error.message == self.error:
            self.error = ""  # so that a repeated message triggers the watchers again
        values = self._get_stored_inputs() | {
            "state": store.committed_state,
            "data": store.requested_state.data,
            "pending": store.status.is_pending,
            "can_undo": bool(store.requested_history.undo_stack),
            "can_redo": bool(store.requested_history.redo_stack),
        }
        if store.error is not self._published_error:
            self._published_error = store.error
            values["error"] = store.error.message if store.error else ""
            values["error_field"] = store.error.field if store.error else ""
        changes = {name: value for name, value in values.items() if value != getattr(self, name)}
        if set(store.committed_history.uploads) != set(self.uploads):
            changes["uploads"] = store.committed_history.uploads
        outputs = self.output_store.current
        for name in _OUTPUT_NAMES:
            if getattr(outputs, name) is not getattr(self._published_outputs, name):
                changes[name] = getattr(outputs, name)
        self._published_outputs = outputs
        if changes:
            self.param.update(changes)
