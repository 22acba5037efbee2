from bokeh.core.property.descriptors import PropertyDescriptor
from bokeh.models import GlyphRenderer, Line, LinearAxis, Patch, Plot, Text
from bokeh.themes import Theme

from ridgeci_app.server.bokeh_defaults import install_default_cache


def describe_defaults():
    models = [Line(), Patch(), Text(), Plot(), LinearAxis(), GlyphRenderer(glyph=Line()), Line()]
    Theme(json={"attrs": {"Line": {"line_color": "red"}}}).apply_to_model(models[-1])
    return [
        {
            name: type(value) if hasattr(value, "id") else repr(value)
            for name, value in model.query_properties_with_values(bool, include_undefined=True).items()
        }
        for model in models
    ]


def test_cache_keeps_defaults_and_themes_and_shares_no_mutable_value(monkeypatch):
    expected = describe_defaults()
    for name in ("has_unstable_default", "instance_default"):
        monkeypatch.setattr(
            PropertyDescriptor, name, getattr(PropertyDescriptor, name)
        )  # restored afterwards
    install_default_cache()
    assert describe_defaults() == describe_defaults() == expected
    first_plot, second_plot = Plot(), Plot()
    first_plot.tags.append("first")
    assert second_plot.tags == []
    assert first_plot.x_range is not second_plot.x_range
