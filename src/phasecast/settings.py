"""The check that all settings share. It keeps a damaged checkpoint from asking for a huge network."""

from dataclasses import fields
from typing import Any


def check_settings(settings: Any, **allowed: range | tuple[str, ...] | tuple[float, float]) -> None:
    """Raise `ValueError` unless each field is among its whole numbers or words, or within its two bounds.

    A field that is not named must be true or false.
    """
    for field in fields(settings):
        value, rule = getattr(settings, field.name), allowed.get(field.name)
        if rule is None:
            fits, expected = isinstance(value, bool), "true or false"
        elif isinstance(rule, range):
            fits = type(value) is int and value in rule
            expected = f"a whole number from {rule[0]} to {rule[-1]}"
        elif isinstance(rule[0], str):
            fits, expected = value in rule, f"one of {', '.join(map(str, rule))}"
        else:
            fits = type(value) in (int, float) and rule[0] <= value <= rule[1]
            expected = f"a number from {rule[0]} to {rule[1]}"
        if not fits:
            raise ValueError(f"{field.name}={value!r} is not {expected}")
