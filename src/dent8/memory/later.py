"""Operations whose modules are imported on first use, so that a command loads only its own."""

from importlib import import_module
from typing import Any


class Later:
    """Stands for a module of this package in a class body, where its functions become methods."""

    def __init__(self, module: str) -> None:
        self._module = f"dent8.memory.{module}"

    def __getattr__(self, function: str) -> "_Method":
        return _Method(self._module, function)


class _Method:
    def __init__(self, module: str, function: str) -> None:
        self._module, self._function = module, function

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, instance: object, owner: type) -> Any:
        function = getattr(import_module(self._module), self._function)
        setattr(self._owner, self._name, function)
        return function.__get__(instance, owner)
