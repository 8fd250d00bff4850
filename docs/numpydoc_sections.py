"""Shows two sections of a docstring as numpydoc does, where Griffe differs."""

import itertools
import re
from typing import Any

import griffe


class NumpydocSections(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring is None:
            return
        for section in obj.docstring.parsed:
            if isinstance(section, griffe.DocstringSectionParameters):
                section.value = list(_regroup(section.value, obj.docstring.value))
            elif section.title == "See Also":
                section.value.contents = _as_links(section.value.contents)


def _as_links(entries: str) -> str:
    """A list, which Griffe would run together as text."""
    return re.sub(r"(?m)^([\w.]+) : ", r"- [`\1`][leastwise.\1]: ", entries)


def _regroup(parameters: list[griffe.DocstringParameter], text: str) -> Any:
    """One entry for parameters that are described together, as in ``x, y``.

    Griffe would repeat the text for each, with the type and the default of the first.
    """
    for description, group in itertools.groupby(parameters, lambda entry: entry.description):
        left = [entry.name for entry in group]
        for names, kind in re.findall(r"^(\w+(?:, \w+)*)(?: : (.*))?$", text, re.MULTILINE):
            if set(names.split(", ")) <= set(left):
                yield griffe.DocstringParameter(names, description=description, annotation=kind)
