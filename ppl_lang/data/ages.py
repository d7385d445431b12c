"""Ages as text: a number of years, or a density in the notation of BEAST's NEXUS files."""

import re
from math import inf, isfinite
from typing import NamedTuple

from ppl_lang.data.errors import InputError
from ppl_lang.data.names import nearest_name

_FAMILIES = {
    "lognormal": ("mean", "sigma"),
    "exponential": ("mean",),
    "gamma": ("shape", "scale"),
}
_PARAMETERS = (
    {"fixed": ("age",), "uniform": ("min", "max"), "normal": ("mean", "sd")}
    | _FAMILIES
    | {f"offset{family}": ("offset", *names) for family, names in _FAMILIES.items()}
)


class Density(NamedTuple):
    """The age is `offset` plus a draw from the family. A `mean` is that draw's, in years."""

    name: str
    parameters: dict[str, float]

    @property
    def family(self) -> str:
        return self.name.removeprefix("offset")

    @property
    def bounds(self) -> tuple[float, float] | None:
        """The range, if that is all that it states."""
        values = list(self.parameters.values())
        return (values[0], values[-1]) if self.name in ("fixed", "uniform") else None

    def __str__(self) -> str:
        numbers = (repr(value).removesuffix(".0") for value in self.parameters.values())
        return f"{self.name}({', '.join(numbers)})"


def parse_density(text: str) -> Density:
    if not (call := re.fullmatch(r"\s*([A-Za-z][\w -]*?)\s*\(([^()]*)\)\s*", text)):
        raise InputError(f"{text!r} is not a density such as normal(3450, 125)")
    name = re.sub("[ _-]", "", call[1].lower())
    if name not in _PARAMETERS:
        raise InputError(
            f"there is no density {call[1]!r}; did you mean {nearest_name(name, _PARAMETERS)}?"
        )
    names = _PARAMETERS[name]
    form = f"{name}({', '.join(names)})"
    try:
        values = map(float, re.split(r"\s*[,;]\s*|\s+", call[2].strip()))
        parameters = dict(zip(names, values, strict=True))
    except ValueError:
        raise InputError(f"{text.strip()!r} must be {form}, in plain numbers") from None
    for key, value in parameters.items():
        least = 0 if key in ("offset", "age", "min", "max") else 1e-6
        if not (least <= value <= 1e9 or (key == "max" and value == inf)):
            raise InputError(f"the {key} of {form} cannot be {value:g}")
    if parameters.get("sigma", 0) > 5:
        raise InputError(
            f"the sigma of {form} is the standard deviation of the age's logarithm, so it cannot "
            f"be {parameters['sigma']:g}"
        )
    return Density(name, parameters)


def parse_age(text: str, default: float) -> float:
    """A number of years, with a decimal point or comma. No text gives the default."""
    if not text:
        return default
    if re.fullmatch(r"[1-9]\d?[.,]\d{3}", text):
        whole = re.sub("[.,]", "", text)
        raise InputError(
            f"the age {text!r} is ambiguous; write {whole} or {text.replace(',', '.')}0"
        )
    grouped = re.fullmatch(r"[1-9]\d?([\s.,'])\d{3}(?!\1)([.,]\d+)?", text)
    try:
        return float((text.replace(grouped[1], "") if grouped else text).replace(",", "."))
    except ValueError:
        raise InputError(f"the age {text!r} is not a plain number of years") from None


def format_age(age: float) -> str:
    """Text that `parse_age` reads back exactly."""
    text = repr(float(age)).removesuffix(".0") if isfinite(age) else "Inf"
    return text + "0" if re.fullmatch(r"[1-9]\d?\.\d{3}", text) else text
