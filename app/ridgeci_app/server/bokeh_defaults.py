"""A cache of the default values of Bokeh's properties.

Bokeh derives and validates a default whenever an unset property is read. It reads every property when it
creates, traverses or serializes a model, so that takes about half of the Python calls that open a page.
"""

from typing import Any

from bokeh.core.property.descriptors import PropertyDescriptor

_IMMUTABLE_TYPES = (str, int, float, bool, type(None))
_compute_has_unstable_default = PropertyDescriptor.has_unstable_default
_compute_instance_default = PropertyDescriptor.instance_default
# Both are keyed by the property's descriptor and the model's class, which can override the default.
_unstable_flags: dict[tuple[Any, type], bool] = {}
_constant_defaults: dict[tuple[Any, type], Any] = {}


def install_default_cache() -> None:
    """Cache the defaults of all Bokeh models in this process."""
    descriptor_class: Any = PropertyDescriptor
    descriptor_class.has_unstable_default = _has_unstable_default
    descriptor_class.instance_default = _get_instance_default


def _has_unstable_default(descriptor: Any, model: Any) -> bool:
    key = descriptor, type(model)
    if key not in _unstable_flags:
        _unstable_flags[key] = _compute_has_unstable_default(descriptor, model)
    return _unstable_flags[key]


def _get_instance_default(descriptor: Any, model: Any) -> Any:
    """Return the default for `model`. One that is themed, mutable or computed by a function is not cached."""
    if model.themed_values():
        return _compute_instance_default(descriptor, model)
    key = descriptor, type(model)
    if key in _constant_defaults:
        return _constant_defaults[key]
    default = _compute_instance_default(descriptor, model)
    if type(default) in _IMMUTABLE_TYPES and not _has_unstable_default(descriptor, model):
        _constant_defaults[key] = default
    return default
