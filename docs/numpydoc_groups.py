"""Shows parameters that a docstring describes together, as in ``x, y``, as one entry.

Griffe would repeat the text for each, with the type and the default of the first. This also makes
"See Also" a list of links, which Griffe would run together as text.
"""

import itertools
import re
from typing import Any

import griffe


class NumpydocGroups(griffe.Extension):
    def on_object(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring is None:
            return
        for section in obj.docstring.parsed:
            if isinstance(section, griffe.DocstringSectionParameters):
                section.value = list(_regroup(section.value, obj.docstring.value))
            elif section.title == "See Also":
                link = r"- [`\1`][leastwise.\1]: "
                section.value.contents = re.sub(r"(?m)^([\w.]+) : ", link, section.value.contents)


def _regroup(parameters: list[griffe.DocstringParameter], text: str) -> Any:
    for description, group in itertools.groupby(parameters, lambda entry: entry.description):
        left = [entry.name for entry in group]
        for names, kind in re.findall(r"^(\w+(?:, \w+)*)(?: : (.*))?$", text, re.MULTILINE):
            if set(names.split(", ")) <= set(left):
                yield griffe.DocstringParameter(names, description=description, annotation=kind)
