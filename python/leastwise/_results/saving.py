"""How a Fit or a Curve is pickled. docs/architecture.md says what must stay as it is."""

from typing import Any

from .old_formats import migrate

FORMAT = 4


def reduce(result: object, attributes: dict[str, Any]) -> tuple[Any, ...]:
    return begin, (type(result), FORMAT), attributes | {"format_version": FORMAT}


def begin(kind: type, version: int) -> Any:
    """`pickle` calls this before it reads the state, in which a later release may name anything."""
    if version > FORMAT:
        raise ValueError(
            f"this {kind.__name__} was saved in format version {version}, by a newer leastwise "
            f"than this one, which reads up to {FORMAT}: upgrade leastwise"
        )
    return object.__new__(kind)


def restore(result: object, state: dict[str, Any]) -> None:
    vars(result).update(migrate(state))
