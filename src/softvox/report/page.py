"""Self-contained HTML pages."""

import base64
import io
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from softvox import __version__

_FOLDER = Path(__file__).with_name("templates")


class _Bytecode(jinja2.FileSystemBytecodeCache):
    """Compiling the templates would take a twentieth of a run."""

    def dump_bytecode(self, bucket: Any) -> None:
        with suppress(OSError):  # a read-only install only compiles them each time
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


def _inline(*names: str) -> str:
    """Style sheets or scripts, which are no templates."""
    return "\n".join((_FOLDER / name).read_text("utf-8") for name in names)


def _millimeters(spacing: Iterable[float]) -> str:
    return " × ".join(f"{step:.3g}" for step in spacing) + " mm"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        bytecode_cache=_Bytecode(str(Path(__file__).with_name("__pycache__"))),
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["inline"] = _inline
    templates.filters["millimeters"] = _millimeters
    return templates


def load_templates(*names: str) -> None:
    """Compile these now, while a core is idle."""
    for name in names:
        _templates().get_template(name)


def render_page(template: str, **values: Any) -> bytes:
    page = _templates().get_template(template).render(version=__version__, **values)
    return page.encode(errors="backslashreplace")


def data_uri(picture: Image.Image, kind: str = "png", **options: Any) -> str:
    """The picture as the value of an `src` attribute; `options` go to Pillow's `save`."""
    encoded = io.BytesIO()
    picture.save(encoded, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
