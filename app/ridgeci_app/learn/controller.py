"""The controller that applies each lesson step to an explorer, and evaluates the step's measures."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import param

from ridgeci_app.learn import datasets
from ridgeci_app.learn.lessons import Lesson, LessonStep, load_lessons
from ridgeci_app.learn.measures import MEASURES, LessonContext, Measurements
from ridgeci_app.learn.worker import PrefixedWorker
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.navigation import NavigationState
from ridgeci_app.model.registry import ADDED_CLUSTER_SIZE
from ridgeci_app.model.sources import DataSource, DataSpec
from ridgeci_app.model.state import LAYER_NAMES, AnalysisState
from ridgeci_core import ParameterError
from ridgeci_core.frontend import Array
from ridgeci_core.maps import View

_MAX_POINT_COUNT = 3000  # including the points added by clicks
_MAX_BALANCE = 10
_NEWTON_ITERATIONS = 6


class LessonAction(NamedTuple):
    """A button with a `label` and a `callback`. `pressed` is None unless it is one of several options."""

    label: str
    callback: Callable[[], object]
    pressed: bool | None = None


class LessonController(param.Parameterized):
    """Runs the current lesson step in a separate `explorer`, so that the session's state is unchanged.

    Parameters
    ----------
    session_explorer : Explorer
        The session's main explorer, whose registry, worker and palette are shared.
    navigation : NavigationState
        Its `lesson` and `step` select the step. Invalid values are replaced by the nearest valid ones.
    """

    step: param.Parameter[LessonStep] = param.Parameter(doc="The current step.")
    measurements: param.Parameter[Measurements] = param.Parameter({}, doc="The output of its measures.")
    replicate_count = param.Integer(1, doc="The number of replicates that the user has drawn.")
    balance = param.Number(1.0, doc="The ratio of points on the cross's horizontal and vertical bars.")

    def __init__(self, session_explorer: Explorer, navigation: NavigationState) -> None:
        super().__init__()
        self.navigation = navigation
        worker = PrefixedWorker(session_explorer.worker, "lesson ")
        self.explorer = Explorer(session_explorer.registry, worker)
        self._survey_source = datasets.make_survey_source()
        self.explorer.palette = session_explorer.palette
        session_explorer.param.watch(lambda event: self.explorer.param.update(palette=event.new), "palette")
        self.explorer.param.watch(self._update_measurements, ["band", "probe", "pending"])
        self.param.watch(self._update_measurements, "replicate_count")
        navigation.param.watch(lambda *events: self.reset_step(), ["lesson", "step"])
        self.reset_step()

    @property
    def lesson(self) -> Lesson:
        """The current lesson."""
        return load_lessons()[self.navigation.lesson]

    @property
    def placeholder_values(self) -> dict[str, str]:
        """The text for each `[[name]]` placeholder that the step may use."""
        return {name: value for name, value in self.measurements.items() if isinstance(value, str)}

    @property
    def actions(self) -> dict[str, LessonAction]:
        """The buttons of the current step, by key."""
        all_actions = self._build_actions()
        return {key: all_actions[key] for key in self.step.actions}

    def open_step(self, lesson_key: str, step_number: int = 1) -> None:
        """Navigate to a step. Do nothing if it does not exist.

        Parameters
        ----------
        lesson_key : str
        step_number : int
            Counted from 1.
        """
        lesson = load_lessons().get(lesson_key)
        if lesson and 1 <= step_number <= len(lesson.steps):
            self.navigation.param.update(lesson=lesson_key, step=step_number)

    def reset_step(self) -> None:
        """Restore the initial state of the current step, so that its URL always displays the same."""
        navigation = self.navigation
        lessons = load_lessons()
        lesson = lessons.get(navigation.lesson) or next(iter(lessons.values()))
        step_number = min(max(navigation.step, 1), len(lesson.steps))
        if (lesson.key, step_number) != (navigation.lesson, navigation.step):
            navigation.param.update(lesson=lesson.key, step=step_number)
        step = lesson.steps[step_number - 1]
        lesson_sources = {"survey": self._survey_source, "uneven-cross": datasets.make_cross_source(1.0)}
        sources = self.explorer.registry.sources | lesson_sources
        state = AnalysisState(
            DataSpec(sources[step.data], step.n),
            step.settings,
            hidden_layers=frozenset((set(LAYER_NAMES) - set(step.layers)) | set(step.hidden_layers)),
            probe=tuple(step.probe) if step.probe else None,
            view=View(*step.view) if step.view else None,
        )
        with param.parameterized.batch_call_watchers(self):
            self.param.update(step=step, measurements={}, replicate_count=1, balance=1.0)
            self.explorer.data_controller.open_state(state)
        self._update_measurements()

    def handle_click(self, point: Array) -> None:
        """Add a cluster of points if the step allows it, and otherwise move the probe.

        Parameters
        ----------
        point : ndarray of shape (2,)
            The clicked location, in data coordinates.
        """
        explorer = self.explorer
        if not self.step.allows_added_points:
            explorer.probe = tuple(point.tolist())
            return
        cluster_centers = explorer.data.added_points
        if (self.step.n or 0) + ADDED_CLUSTER_SIZE * len(cluster_centers) >= _MAX_POINT_COUNT:
            explorer.store.report_error(
                f"This lesson holds {_MAX_POINT_COUNT:,} points at most. Start again."
            )
        else:
            center = tuple(point.round(3).tolist())
            explorer.data_controller.update_spec(added_points=(*cluster_centers, center))

    def set_balance(self, balance: float) -> None:
        """Switch to a cross with a different `balance`, or report an error if it is out of range.

        Parameters
        ----------
        balance : float
            The ratio of points on the horizontal and vertical bars.
        """
        if 1 / _MAX_BALANCE <= balance <= _MAX_BALANCE:
            self.balance = balance
            self._switch_source(datasets.make_cross_source(balance))
        else:
            rule = f"be from {1 / _MAX_BALANCE} to {_MAX_BALANCE}"
            error = ParameterError("the balance", rule, balance, f"{balance:g}")
            self.explorer.store.report_error(error, "balance")
            self.param.trigger("balance")  # returns the slider to the last valid value

    def _build_actions(self) -> dict[str, LessonAction]:
        """Return every action, by the key that a lesson file uses."""
        explorer = self.explorer
        spec = explorer.data
        update_spec = explorer.data_controller.update_spec
        actions = {
            "resample": LessonAction("New sample", lambda: update_spec(seed=explorer.data.seed + 1)),
            "restart": LessonAction("Start again", self.reset_step),
            "probe_ridge": LessonAction("Move to the nearest ridge", self._probe_nearest_ridge),
            "probe_minimum": LessonAction("Probe the level spot", self._probe_density_minimum),
            "draw_one": LessonAction("Draw one", partial(self._add_replicates, 1)),
            "draw_hundred": LessonAction("Draw 100", partial(self._add_replicates, 100)),
        }
        sample_size = spec.n
        if not sample_size and spec.source.example:
            sample_size = spec.source.example.size
        for n in (300, 2000, 10_000, 50_000):
            actions[f"n={n}"] = LessonAction(f"{n:,} points", partial(update_spec, n=n), sample_size == n)
        for key in ("flat-ring", "uneven-ring"):
            source = explorer.registry.sources[key]
            switch_source = partial(self._switch_source, source)
            actions[key] = LessonAction(source.title, switch_source, spec.source is source)
        for key, label, window in (
            ("clear_window", "Ignore the edges", None),
            ("set_window", "Allow for the edges", datasets.SURVEY_WINDOW),
        ):
            set_window = partial(explorer.shape_controller.set_window, window)
            actions[key] = LessonAction(label, set_window, spec.window is window)
        for statistic in ("raw", "standardized"):
            set_statistic = partial(explorer.param.update, statistic=statistic)
            is_current = explorer.statistic == statistic
            actions[statistic] = LessonAction(statistic.capitalize(), set_statistic, is_current)
        for key, label, is_local in (
            ("global_bandwidth", "One bandwidth", False),
            ("local_bandwidth", "Local bandwidth", True),
        ):
            set_adaptive = partial(explorer.param.update, adaptive=is_local)
            actions[key] = LessonAction(label, set_adaptive, explorer.settings.local == is_local)
        return actions

    def _switch_source(self, source: DataSource) -> None:
        """Open `source` with the current bandwidth and view."""
        explorer = self.explorer
        explorer.data_controller.open_spec(
            replace(explorer.data, source=source), bandwidth=explorer.bandwidth, view=explorer.view
        )

    def _add_replicates(self, count: int) -> None:
        self.replicate_count = min(self.replicate_count + count, self.explorer.n_boot)

    def _probe_nearest_ridge(self) -> None:
        if not self._is_band_current():
            return
        ridge_points = self.explorer.get_band().result.ridge.points
        if len(ridge_points):
            distances = np.hypot(*(ridge_points - self.explorer.probe).T)
            self.handle_click(ridge_points[distances.argmin()])

    def _probe_density_minimum(self) -> None:
        """Move the probe to a zero of the gradient, by Newton's method from the center of the ring."""
        if not self._is_band_current():
            return
        point = np.zeros(2)
        for _ in range(_NEWTON_ITERATIONS):
            evaluation = self.explorer.get_band().result.evaluate(point[None])
            eigenvectors = evaluation.eigenvectors[0]
            point -= (eigenvectors @ evaluation.gradient[0] / evaluation.eigenvalues[0]) @ eigenvectors
        self.handle_click(point)

    def _is_band_current(self) -> bool:
        """Return whether the displayed band was computed for the requested settings."""
        explorer = self.explorer
        band = explorer.band
        return band is not None and not explorer.pending and band.result.settings == explorer.settings

    def _update_measurements(self, *events: param.parameterized.Event) -> None:
        """Evaluate the step's measures in the worker, if the band is current."""
        if not self._is_band_current():
            return
        explorer = self.explorer
        step = self.step
        context = LessonContext(
            explorer.get_projected_data(), explorer.get_band().result, explorer.probe, self.replicate_count
        )

        def evaluate_measures() -> Iterator[Measurements]:
            measurements: Measurements = {}
            if step.allows_added_points:
                measurements["added_points"] = context.projected_data.xy[step.n :]
            for name in ("summary", *step.measures):
                measurements |= MEASURES[name](context)
            yield measurements

        def store_measurements(measurements: Measurements) -> None:
            if self.step is step:
                self.measurements = measurements

        explorer.worker.submit_job(
            "measures", evaluate_measures(), store_measurements, explorer.store.report_error
        )
