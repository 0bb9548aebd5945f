"""The errors that a user can act on."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message is one line: what was expected, what came, what to do."""


class MissingExtraError(ImportError):
    """An optional part of softvox is not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise, with the install command, unless every one of `modules` can be imported."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise MissingExtraError(
            f"this needs {' and '.join(missing)}: in the softvox source folder, run pip install '.[{extra}]'"
        )
