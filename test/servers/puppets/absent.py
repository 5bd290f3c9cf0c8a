"""Lets a server import packages that are not installed, and that text never makes it call."""

import sys
from importlib.machinery import ModuleSpec
from unittest.mock import MagicMock


class StandIns:
    """A finder and loader that gives a mock for each of these modules, and for all below them."""

    def __init__(self, names: tuple[str, ...]):
        self.prefixes = tuple(f"{name}." for name in names)

    def find_spec(self, name, _path, _target=None):
        return ModuleSpec(name, self, is_package=True) if f"{name}.".startswith(self.prefixes) else None

    def create_module(self, spec):
        return MagicMock(__name__=spec.name, __spec__=spec, __path__=[])

    def exec_module(self, _module):
        """A mock has no code."""


def stand_in_for(*names: str):
    sys.meta_path.insert(0, StandIns(names))
