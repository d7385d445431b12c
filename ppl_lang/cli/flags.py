"""Command-line flags, made from the fields of an options class."""

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from ppl_lang.data import InputError

# How these are typed at a shell, where it differs from Python.
_AS_TYPED: dict[str, Any] = {"model": str, "set": list[str], "parameters": Path, "structure": Path}


def with_flags(
    options: type[BaseModel], without: Collection[str] = ()
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turn a command's `**options` into flags. It receives only those that the user gave."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name, value in arguments.items() if value is not None}
            if "set" in given:
                given["set"] = dict(map(_assignment, given["set"]))
            command(**given)

        own = list(inspect.signature(command).parameters.values())[:-1]
        flags = [
            _flag(
                name, _AS_TYPED.get(name, field.annotation), str(field.description), field.default
            )
            for name, field in options.model_fields.items()
            if field.description and name not in without
        ]
        flags.append(
            _flag("config", Path, "Take options from TOML, or TraitLab's .par. Flags win.", None)
        )
        run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        return run

    return decorate


def _flag(name: str, kind: Any, meaning: str, default: Any) -> inspect.Parameter:
    if default is True:
        default = "on"
    option = typer.Option(
        help=f"{meaning} Default: {default}." if default else meaning,
        metavar="<text>" if kind == list[str] else None,
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {text!r}.")
    return name.strip(), value.strip()
