"""Sidecars and other small JSON files."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any


def json_bytes(content: object) -> bytes:
    return (json.dumps(content, indent=2) + "\n").encode()


def read_json(path: Path) -> dict[str, Any]:
    """Empty unless the file holds an object."""
    with suppress(OSError, ValueError):
        if isinstance(content := json.loads(path.read_bytes()), dict):
            return content
    return {}
