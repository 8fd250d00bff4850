"""Brings the state of a Fit or a Curve that an earlier release pickled up to date."""

from typing import Any

from .raw_fit import RawFit


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Returns the attributes. Format 1 did not state its version."""
    attributes = dict(state)
    version = attributes.pop("format_version", 1)
    if version == 1 and "_raw" in attributes:
        _from_format_1(attributes["_raw"])
    return attributes


def _from_format_1(raw: RawFit) -> None:
    arrays = raw.arrays
    if "constant" in arrays and not raw.is_rolling:
        arrays["centred_beta"] = arrays["beta"]
    # Beside fixed effects it kept no null vectors, so nothing says what a singular fit identifies.
    if raw.options.absorbed_keys:
        arrays["solution"] = arrays["solution"] + (0 * arrays["beta"]).sum(axis=0)
