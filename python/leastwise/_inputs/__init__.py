"""Checks, clocks, windows and groups: from a call's arguments to a problem of plain arrays."""
