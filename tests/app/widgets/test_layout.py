from bokeh.document import Document

from ridgeci_app.widgets.layout import FormField


def test_selection_from_replaced_options_is_reverted():
    edits = []
    field = FormField("Column", edits.append, {"RA": "ra", "Dec": "dec"})
    model = field.widget.get_root(Document())
    field.set_value("lon", options={"East": "lon", "North": "lat"})
    for selected_value, expected_value, expected_edits in [("dec", "lon", []), ("lat", "lat", ["lat"])]:
        model.value = selected_value
        field.widget._process_events({"value": selected_value})
        assert model.value == expected_value
        assert edits == expected_edits
