"""A scan that is segmented more than once, such as a FLAIR alone and with its T1."""

from collections.abc import Callable
from dataclasses import dataclass, field

from softvox.anatomy.finder import NoBrainError
from softvox.anatomy.result import Anatomy
from softvox.space.scan import Scan


@dataclass(frozen=True, eq=False)
class ReusedScan(Scan):
    """It keeps what the networks found in it, so its voxels must not change."""

    _found: list[Anatomy | str] = field(default_factory=list, init=False, repr=False)

    def anatomy(self, label: Callable[[], Anatomy]) -> Anatomy:
        """What `label` gave, or raised, the first time."""
        if not self._found:
            try:
                self._found.append(label())
            except NoBrainError as error:
                self._found.append(error.problem)
        if isinstance(found := self._found[0], str):
            raise NoBrainError(found)
        return found
