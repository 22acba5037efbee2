from ridgeci_core.maps import LEGEND_ORDER, SWITCHABLE_LAYERS, interpolate_colors, select_visible_layers
from ridgeci_core.maps.palette import build_opacity_ramp


def test_legend_lists_every_switchable_layer():
    assert sorted(LEGEND_ORDER) == sorted(SWITCHABLE_LAYERS)


def test_region_is_independent_of_band_and_children_follow_parent_layer():
    assert "possible" in select_visible_layers(3, hide=["band"])
    layer_names = select_visible_layers(2, show=["faint", "numbers"], hide=["ridge"])
    assert not {"faint", "numbers", "ridge"} & set(layer_names)


def test_color_ramps_include_their_endpoints():
    assert build_opacity_ramp("#102030", 1.0)[::255] == ["#10203000", "#102030ff"]
    assert interpolate_colors(("#000000", "#808080", "#ffffff"), 3) == ["#000000", "#808080", "#ffffff"]
