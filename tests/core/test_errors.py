import pickle

import pytest

from ridgeci_core import ParameterError, Settings


def test_invalid_setting_raises_value_error_with_parameter_rule_and_value():
    with pytest.raises(ValueError, match=r"^alpha must be between 0 and 1; got 2$") as exc_info:
        Settings(alpha=2)
    error = exc_info.value
    assert (error.parameter, error.rule, error.value_text) == ("alpha", "be between 0 and 1", "2")
    assert error.format_message("Risk") == "Risk must be between 0 and 1; got 2"


@pytest.mark.parametrize(
    ("parameter", "value"),
    [("alpha", 2), ("bandwidth", "wide"), ("n_boot", 3), ("target", "other"), ("adaptive", 1)],
)
def test_invalid_setting_error_carries_value_and_shows_its_repr(parameter, value):
    with pytest.raises(ParameterError) as exc_info:
        Settings(**{parameter: value})
    error = exc_info.value
    assert (error.parameter, error.value, error.value_text) == (parameter, value, repr(value))


def test_parameter_error_can_be_pickled_for_worker_processes():
    restored = pickle.loads(pickle.dumps(ParameterError("target", "be known", "x", "'x'")))
    assert (restored.value, str(restored)) == ("x", "target must be known; got 'x'")
