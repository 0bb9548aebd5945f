"""The errors that a user can act on."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple, TypeAlias

# Every other parameter's flag is its name with dashes.
_FLAGS = {
    "image_type": "-t",
    "k": "-k",
    "m": "--fuzzifier",
    "n_blocks": "--blocks",
    "n_centers": "--centers",
    "n_classes": "-n",
    "out": "-o",
    "training_data": "--training",
}


class Option(NamedTuple):
    """A parameter that a message mentions, by its Python name, and perhaps a value to give it."""

    name: str
    value: object = None


Wording: TypeAlias = str | tuple[str | Option, ...]


def as_keyword(option: Option) -> str:
    return f"{option.name}=" + ("" if option.value is None else repr(option.value))


def as_flag(option: Option) -> str:
    flag = _FLAGS.get(option.name, "--" + option.name.replace("_", "-"))
    if option.value is False:
        return flag.replace("--", "--no-")
    return flag if option.value is None or option.value is True else f"{flag} {option.value}"


def _parts(wording: Wording) -> tuple[str | Option, ...]:
    return (wording,) if isinstance(wording, str) else wording


def _spelled(wording: Wording, spell: Callable[[Option], str]) -> str:
    return "".join(part if isinstance(part, str) else spell(part) for part in _parts(wording))


class InputError(ValueError):
    """Bad input. Its message is one line, made from its fields.

    Parameters
    ----------
    problem : what was expected, and what came. An `Option` among its parts is worded as a keyword in Python,
        and as a flag on the command line.
    advice : what to do, in the same form. It is empty where the problem says it all.
    parameter : the argument to give or correct, by its Python name, or None if there is no single one.

    Examples
    --------
    >>> import softvox
    >>> try:
    ...     softvox.segment_tissue("T1w.nii.gz", contrast="ct")
    ... except softvox.InputError as error:
    ...     print(error.parameter)
    contrast
    """

    def __init__(self, problem: Wording, advice: Wording = "", *, parameter: str | None = None) -> None:
        self._problem, self._advice, self.parameter = problem, advice, parameter
        self.problem, self.advice = _spelled(problem, as_keyword), _spelled(advice, as_keyword)
        super().__init__(self.worded(as_keyword))

    def worded(self, spell: Callable[[Option], str]) -> str:
        """The message, with its options spelled `as_keyword` or `as_flag`."""
        return "; ".join(_spelled(wording, spell) for wording in (self._problem, self._advice) if wording)

    def about(self, subject: str | Option) -> "InputError":
        """The same error, saying which file or option it concerns."""
        parameter = subject.name if isinstance(subject, Option) else self.parameter
        return InputError((subject, ": ", *_parts(self._problem)), self._advice, parameter=parameter)

    def advising(self, advice: Wording, parameter: str | None = None) -> "InputError":
        """The same problem, for a caller that has another remedy."""
        return InputError(self._problem, advice, parameter=parameter)

    def renamed(self, **names: str) -> "InputError":
        """The same error, for a caller that has other names for the parameters."""

        def rename(wording: Wording) -> Wording:
            return wording and tuple(
                part._replace(name=names.get(part.name, part.name)) if isinstance(part, Option) else part
                for part in _parts(wording)
            )

        parameter = self.parameter and names.get(self.parameter, self.parameter)
        return InputError(rename(self._problem), rename(self._advice), parameter=parameter)


class MissingExtraError(ImportError):
    """An optional part of softvox is not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise, with the install command, unless every one of `modules` can be imported."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise MissingExtraError(
            f"this needs {' and '.join(missing)}: in the softvox source folder, run pip install '.[{extra}]'"
        )
