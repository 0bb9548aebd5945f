"""Labels' names as a clinician would say them."""

_PLAIN = {
    "Inf-Lat-Vent": "temporal horn",
    "VentralDC": "ventral diencephalon",
    "Accumbens-area": "accumbens",
    "CSF": "fluid around the brain",
    "WM-hypointensities": "white-matter lesions",
    "3rd-Ventricle": "third ventricle",
    "4th-Ventricle": "fourth ventricle",
    **{
        name: f"{name.lower()} cortex"
        for name in ("Frontal", "Parietal", "Temporal", "Occipital", "Cingulate")
    },
    "": "cortex",
}
_SIDES = {"Left": "left", "Right": "right", "ctx-lh": "left", "ctx-rh": "right"}


def plain_name(name: str, with_side: bool = True) -> str:
    """Such as "Left temporal horn" for "Left-Inf-Lat-Vent", and "Right cuneus" for "ctx-rh-cuneus"."""
    prefix = next((prefix for prefix in _SIDES if name.startswith(prefix)), "")
    structure = name.removeprefix(prefix).removeprefix("-")
    words = _PLAIN.get(structure, structure.replace("-", " "))
    return (f"{_SIDES[prefix]} {words}" if prefix and with_side else words).capitalize()
