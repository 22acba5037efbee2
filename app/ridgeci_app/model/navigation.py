"""The open tab, lesson step and side panel, which are independent of the analysis."""

from collections.abc import Mapping

import param

Query = Mapping[str, list[str]]
"""A parsed URL query: the values of each key."""

TAB_TITLES = {"explore": "Explore", "lab": "Coverage lab", "learn": "Learn"}
SIDE_TAB_TITLES = {
    "plots": "Plots",
    "catalogue": "Catalogue",
    "data": "Data",
    "method": "Method",
    "diagnostics": "Diagnostics",
}
_MAX_STEP_DIGITS = 3


class NavigationState(param.Parameterized):
    """The user's location on the page."""

    tab: param.Selector[str] = param.Selector(objects=list(TAB_TITLES))
    lesson = param.String(doc="The key of the open lesson.")
    step = param.Integer(1, doc="The step of the lesson, counted from 1.")
    judged_set: param.Selector[str] = param.Selector(objects=["region", "band"], doc="The lab's subject.")
    side_tab: param.Selector[str] = param.Selector(objects=list(SIDE_TAB_TITLES))
    side_collapsed = param.Boolean(False, doc="Whether the side panel is collapsed.")
    presenting = param.Boolean(False, doc="Whether presenter mode is on.")

    @classmethod
    def from_query(cls, query: Query) -> NavigationState:
        """Return the location that `query` describes. A missing or invalid value gives the default."""

        def get_value(key: str) -> str:
            return (query.get(key) or [""])[-1]

        tab = get_value("tab")
        if tab not in TAB_TITLES:
            tab = "learn" if get_value("lesson") else "explore"
        step = get_value("step")
        side_tab = get_value("side")
        return cls(
            tab=tab,
            lesson=get_value("lesson"),
            step=int(step) if step.isdecimal() and len(step) <= _MAX_STEP_DIGITS else 1,
            judged_set="band" if get_value("judge") == "band" else "region",
            side_tab=side_tab if side_tab in SIDE_TAB_TITLES else "plots",
            side_collapsed=get_value("fold") == "1",
            presenting=get_value("present") == "1",
        )

    @property
    def history_query(self) -> Query:
        """The part of the query that the browser's Back and Forward buttons change."""
        if self.tab == "learn":
            return {"lesson": [self.lesson], "step": [str(self.step)]}
        return {"tab": [self.tab]} if self.tab != "explore" else {}

    @property
    def layout_query(self) -> Query:
        """The part of the query that Back and Forward preserve."""
        query = {}
        if self.judged_set != "region":
            query["judge"] = [self.judged_set]
        if self.side_tab != "plots":
            query["side"] = [self.side_tab]
        if self.side_collapsed:
            query["fold"] = ["1"]
        if self.presenting:
            query["present"] = ["1"]
        return query
