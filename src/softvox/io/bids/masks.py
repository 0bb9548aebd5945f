"""Finding a scan's brain mask in another pipeline's derivatives."""

from collections.abc import Iterable
from pathlib import Path

from softvox.errors import InputError, Option
from softvox.io.bids.dataset import BidsScan, entities_of, is_nifti, suffix_of

_NATIVE_SPACES = (None, "orig", "native", "scanner", "anat", "T1w")


def _brain_masks(folders: Iterable[Path], scan: BidsScan) -> dict[Path, dict[str, str]]:
    """The session's brain masks in native space, with the entities that say which scans they belong to."""
    masks, own = {}, entities_of(Path(scan.name).name)
    for path in (path for folder in folders for path in sorted(folder.glob("sub-*")) if is_nifti(path)):
        entities = entities_of(path.name)
        kinds, space = (entities.pop("desc", None), entities.pop("label", None)), entities.pop("space", None)
        is_of_session = all(entities.get(key) in (None, own.get(key)) for key in ("sub", "ses"))
        if suffix_of(path) == "mask" and "brain" in kinds and space in _NATIVE_SPACES and is_of_session:
            masks[path] = entities
    return masks


def find_mask(derivatives: Path, dataset: Path, scan: BidsScan) -> Path:
    """The brain mask whose name fits the scan's most closely, or else the session's only one."""
    folders = {derivatives / scan.folder}
    # The head lies differently in each session, so a subject's one mask cannot fit several.
    if len(list((dataset / scan.subject).glob("ses-*/anat"))) == 1:
        folders.add(derivatives / scan.subject / "anat")
    masks = _brain_masks(sorted(folders), scan)
    own, marked = entities_of(Path(scan.name).name), entities_of(scan.stem)
    fits = {
        path: (entities == marked, len(entities))
        for path, entities in masks.items()
        if entities == marked or entities.items() <= own.items()
    }
    best = [path for path in fits if fits[path] == max(fits.values())] or list(masks)
    wanted = scan.result("desc-brain_mask.nii.gz")
    if not best:
        raise InputError(
            f"expected a brain mask of this session in the scan's own space, such as {derivatives / wanted}, "
            "but found none",
            ("add it, or run this participant without ", Option("masks")),
            parameter="masks",
        )
    if len(best) > 1:
        raise InputError(
            f"expected one brain mask, but {' and '.join(path.name for path in best)} fit alike",
            f"keep one, or name this scan's {wanted.name}",
        )
    return best[0]
