"""Which scan a page is of."""

from typing import NamedTuple


class Heading(NamedTuple):
    label: str
    source: str  # the input's fingerprint, which tells apart two scans of one name
