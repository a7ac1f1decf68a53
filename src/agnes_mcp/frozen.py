"""The base class of the values that are never changed."""

import dataclasses
from collections.abc import Callable
from operator import attrgetter
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
class Frozen:
    """A subclass is a dataclass whose fields mypy refuses to assign. It is compared and hashed by those fields.

    `@dataclass(frozen=True)` compiles six methods for each class as it is imported, and a command loads some
    two hundred classes. Here only `__init__` is compiled.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _compared: ClassVar[Callable[[object], object]]
    _hashed: ClassVar[Callable[[object], object]]

    def __init_subclass__(cls, *, kw_only: bool = False) -> None:
        super().__init_subclass__()
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` takes long to write one
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=kw_only)
        compared = [field for field in dataclasses.fields(cls) if field.compare]
        cls._compared = attrgetter("__class__", *(field.name for field in compared))  # it needs at least one name
        cls._hashed = attrgetter("__class__", *(field.name for field in compared if field.hash is not False))

    def __eq__(self, other: object) -> bool:
        compared = type(self)._compared
        return compared(self) == compared(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(type(self)._hashed(self))

    def __repr__(self) -> str:
        shown = (f"{field.name}={getattr(self, field.name)!r}" for field in dataclasses.fields(self) if field.repr)
        return f"{type(self).__name__}({', '.join(shown)})"
