import pytest

from ridgeci_app.model.formatting import format_error, parse_number
from ridgeci_core.errors import ParameterError


@pytest.mark.parametrize(
    ("text", "integer", "number"),
    [
        *((text, True, 2000) for text in ("2,000", "2.000", "2 000", "2\u202f000", "2'000", "2e3", " 2000 ")),
        ("18446744073709551557", True, 18446744073709551557),
        *((text, False, 0.05) for text in ("0,05", "0,050", ",05", ".05", "5e-2")),
        *((text, False, 1234.5) for text in ("1,234.5", "1.234,5", "1 234,5", "1234,500")),
        ("1.500", False, 1.5),
        ("1,000,000", False, 1e6),
        ("−3,5", False, -3.5),
    ],
)
def test_parse_number_accepts_locale_formats(text, integer, number):
    assert parse_number(text, "It", integer) == number


@pytest.mark.parametrize(
    ("text", "integer", "expected_message"),
    [
        ("1,500", False, "1.5 or 1500"),
        ("2,5", True, "whole"),
        ("nan", False, "number"),
        ("1,2,3", False, "number"),
    ],
)
def test_parse_number_rejects_ambiguous_or_invalid_text(text, integer, expected_message):
    with pytest.raises(ValueError, match=f"^Replicates.*{expected_message}"):
        parse_number(text, "Replicates", integer)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (ParameterError("n_boot", "be 10 or more", 3), "Replicates must be 10 or more; got 3"),
        (
            ParameterError("block_days", "have times", "n_boot", "'n_boot'"),
            "Days in a block must have times; got 'n_boot'",
        ),
        (ParameterError("a section", "have two ends", 1), "A section must have two ends; got 1"),
        (ValueError("no rows after 'alpha', from None to 2.0"), "no rows after 'alpha', from None to 2.0"),
        (ValueError("n_boot.csv has no column 'None'"), "n_boot.csv has no column 'None'"),
    ],
)
def test_parameter_errors_use_labels_and_other_errors_are_unchanged(error, expected):
    assert format_error(error) == expected
