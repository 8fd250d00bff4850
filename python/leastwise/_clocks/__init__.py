"""Dates, time zones and lengths of time, as the integer ticks that solvers count in."""
