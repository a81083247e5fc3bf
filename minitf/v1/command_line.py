"""`tf.app.flags` and `tf.app.run`: command-line options that are declared one by one."""

import argparse
import sys
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from ..base.help import documented
from .graph import outside_graph

__all__ = [
    "FLAGS",
    "DEFINE_bool",
    "DEFINE_boolean",
    "DEFINE_enum",
    "DEFINE_float",
    "DEFINE_integer",
    "DEFINE_list",
    "DEFINE_string",
    "DuplicateFlagError",
    "FlagValues",
    "mark_flag_as_required",
    "mark_flags_as_required",
]


class DuplicateFlagError(ValueError):
    """Two flags were given one name."""


class FlagValues:
    """The flags as attributes. The command line is read when the first of them is used."""

    def __init__(self) -> None:
        vars(self).update(_options={}, _values={}, _required=set(), _parsed=False)

    def define(self, name: str, default: Any, **option: Any) -> None:
        """Declare a flag. `option` is what argparse's `add_argument` takes."""
        if name in self._options:
            raise DuplicateFlagError(f"The flag {name!r} is defined twice.")
        self._options[name] = option
        self._values[name] = default if default is None else option["type"](default)

    def __call__(self, argv: Sequence[str], known_only: bool = True) -> list[str]:
        """Read a command line, and return what is left of it."""
        parser = argparse.ArgumentParser(allow_abbrev=False)
        arguments = list(argv[1:])
        for name, option in self._options.items():
            is_missing = name in self._required and self._values[name] is None
            parser.add_argument(f"--{name}", f"-{name}", dest=name, required=is_missing, **option)
            if option["type"] is truth:  # a bare switch must not take the word after it
                spelled = {f"--{name}": f"--{name}=true", f"--no{name}": f"--{name}=false"}
                arguments = [spelled.get(word, word) for word in arguments]
        given, rest = parser.parse_known_args(arguments, argparse.Namespace(**self._values))
        self._values.update(vars(given))
        vars(self)["_parsed"] = True
        return [*argv[:1], *rest]

    def __getattr__(self, name: str) -> Any:
        if name.endswith("__flags"):  # programs list their settings by it, from classes too
            return {flag: self[flag] for flag in self}
        if name.startswith("__") or name not in self._options:
            raise AttributeError(f"There is no flag called {name!r}")
        if not self._parsed:
            self(sys.argv)
        return self._values[name]

    def __setattr__(self, name: str, value: Any) -> None:
        getattr(self, name)
        self._values[name] = value

    def __delattr__(self, name: str) -> None:
        del self._options[name], self._values[name]
        self._required.discard(name)

    def __getitem__(self, name: str) -> SimpleNamespace:
        return SimpleNamespace(name=name, value=getattr(self, name))

    def __contains__(self, name: str) -> bool:
        return name in self._options

    def __iter__(self) -> Any:
        return iter(list(self._options))

    def flag_values_dict(self) -> dict[str, Any]:
        """Each flag's value by its name."""
        return {name: getattr(self, name) for name in self}


FLAGS = FlagValues()


def truth(value: Any) -> bool:
    if str(value).lower() not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(f"{value!r} is neither true nor false")
    return str(value).lower() in ("true", "t", "1")


def _words(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return list(value)
    return [word.strip() for word in value.split(",")] if value else []


def _defining(label: str, kind: Callable[[Any], Any]) -> Callable[..., None]:
    def define(name: str, default: Any, help: str | None = None, **aliases: Any) -> None:
        FLAGS.define(name, default, type=kind, help=(help or "").replace("%", "%%"), **aliases)

    return documented(define, f"DEFINE_{label}", f"Declare the {label} option `--name` in FLAGS.")


DEFINE_string, DEFINE_integer = _defining("string", str), _defining("integer", int)
DEFINE_float, DEFINE_list = _defining("float", float), _defining("list", _words)
DEFINE_bool = DEFINE_boolean = _defining("boolean", truth)


def DEFINE_enum(name: str, default: Any, enum_values: Sequence[str], help: str) -> None:
    """Declare an option `--name` in FLAGS, which must be one of `enum_values`."""
    DEFINE_string(name, default, help, choices=enum_values)


def mark_flag_as_required(flag_name: str) -> None:
    """Make it an error to leave out a flag whose default is None."""
    FLAGS._required.add(flag_name)


def mark_flags_as_required(flag_names: Sequence[str]) -> None:
    """`mark_flag_as_required` for each name."""
    FLAGS._required.update(flag_names)


@outside_graph
def run(main: Callable[[list[str]], Any] | None = None, argv: Sequence[str] | None = None) -> None:
    """Read the flags, call the program's `main` with what is left, and exit with its result."""
    main = main or sys.modules["__main__"].main
    sys.exit(main(FLAGS(sys.argv if argv is None else argv)))
