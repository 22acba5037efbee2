"""The Coverage lab tab. It shares the explorer's data and settings, so a change applies to both tabs."""

from ridgeci_app.lab.labels import STUDY_LABELS
from ridgeci_app.lab.model import CoverageLab
from ridgeci_app.lab.sample_map import SampleMap
from ridgeci_app.lab.tally_view import TallyView
from ridgeci_app.model.explorer import Explorer
from ridgeci_app.model.navigation import NavigationState
from ridgeci_app.views.base import ExplorerView
from ridgeci_app.views.controls import DataMenu, UndoButtons
from ridgeci_app.views.messages import FieldErrorView
from ridgeci_app.views.sliders import SLIDER_OPTIONS, SettingSliders
from ridgeci_app.widgets.controls import ButtonGroup, TextBlock
from ridgeci_app.widgets.layout import create_box
from ridgeci_app.widgets.teaching import create_teaching_box
from ridgeci_core.coverage import BandStudy
from ridgeci_core.examples import Example

_CATALOGUE_DESCRIPTION = (
    "Each sample redraws these rows with replacement. The true ridge is the whole catalogue’s."
)


class LabTab(ExplorerView):
    """The study's controls, the map of one trial, and the tally.

    Parameters
    ----------
    explorer : Explorer
    navigation : NavigationState
        The lab is active while its `tab` is "lab", and judges its `judged_set`.
    """

    def __init__(self, explorer: Explorer, navigation: NavigationState) -> None:
        super().__init__(explorer)
        lab = CoverageLab(explorer)
        self.layout = create_teaching_box(
            "lab row fill",
            _StudyControls(lab, navigation),
            SampleMap(lab, lambda: _StudyControls.ERROR_FIELDS),
            TallyView(lab),
        )
        self.watch_parameters(
            lambda: lab.param.update(active=navigation.tab == "lab", confidence_set=navigation.judged_set),
            "tab",
            "judged_set",
            owner=navigation,
        )


class _StudyControls(ExplorerView):
    """The explorer's controls that affect a study, and a summary of the remaining settings."""

    ERROR_FIELDS = (*DataMenu.ERROR_FIELDS, *SLIDER_OPTIONS)

    def __init__(self, lab: CoverageLab, navigation: NavigationState) -> None:
        super().__init__(lab.explorer)
        self._lab = lab
        self._population_description = TextBlock(variant="small")
        self._method_description = TextBlock(variant="small")
        self._set_buttons = ButtonGroup(
            lambda key: navigation.param.update(judged_set=key), label="Confidence set to judge"
        )
        data_menu = DataMenu(lab.explorer)
        data_controls = create_box(
            "stack",
            data_menu.source_select,
            data_menu.sample_row,
            FieldErrorView(lab.explorer, *data_menu.ERROR_FIELDS),
            self._set_buttons,
            self._population_description,
        )
        self.layout = create_box(
            "controls card scroll",
            data_controls,
            SettingSliders(lab.explorer),
            UndoButtons(lab.explorer),
            self._method_description,
        )
        self.watch_parameters(self._update_descriptions, "study", owner=lab)
        self.watch_parameters(self._draw_set_buttons, "confidence_set", owner=lab)

    def _draw_set_buttons(self) -> None:
        self._set_buttons.items = [
            {"key": key, "label": labels.set_name, "pressed": key == self._lab.confidence_set}
            for key, labels in STUDY_LABELS.items()
        ]

    def _update_descriptions(self) -> None:
        study = self._lab.study
        if study is None:
            return
        settings = study.settings
        is_band_study = isinstance(study, BandStudy)
        if isinstance(study.population, Example):
            self._population_description.text = STUDY_LABELS[self._lab.confidence_set].example_description
        else:
            self._population_description.text = "" if is_band_study else _CATALOGUE_DESCRIPTION
        method = "Centerlines fitted from the ridge at"
        if not is_band_study:
            method = (
                f"{settings.statistic.capitalize()} statistic, {settings.bootstrap} bootstrap, "
                f"{settings.target} ridge,"
            )
        self._method_description.text = (
            f"{method} {'local' if settings.local else 'one'} bandwidth. "
            "Change these, or open your own file, under Explore. "
            "Any change starts a new tally."
        )
