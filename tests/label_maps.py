"""A head of ellipsoids with FreeSurfer's numbers, and the atlas that goes with it."""

from functools import cache

import nibabel as nib
import numpy as np

SHAPE = (150, 180, 150)
AFFINE = nib.affines.from_matvec(np.eye(3), [-74.5, -107, -75])
# The right one's center and radii, the left and right numbers, and the atlas's name.
NUCLEI = (
    ((10, -10, 18), (7, 28, 7), (4, 43), "Lateral_Ventricle"),
    ((11, -19, 3), (8, 13, 8), (10, 49), "Thalamus"),
    ((14, 13, 6), (5, 8, 7), (11, 50), "Caudate"),
    ((27, 0, 0), (6, 14, 9), (12, 51), "Putamen"),
    ((27, -22, -15), (7, 16, 6), (17, 53), "Hippocampus"),
    ((24, -58, -42), (23, 22, 16), (8, 47), "Cerebellum_Gray_Matter"),
)
GYRI = (
    "Superior_Frontal",
    "Precuneus",
    "Middle_Temporal",
    "Lingual",
    "Posterior_Cingulate",
    "Insula",
)


@cache
def label_map():
    """The numbers, the cortex's lobes and the atlas's indices, all in MNI space."""
    x, y, z = (
        index + start for index, start in zip(np.ogrid[tuple(map(slice, SHAPE))], AFFINE[:3, 3], strict=True)
    )

    def radius(center, radii):
        return np.sqrt(
            sum(((at - c) / r) ** 2 for at, c, r in zip((abs(x), y, z), center, radii, strict=True))
        )

    def sided(left, right):
        return np.broadcast_to(np.where(x < 0, left, right), SHAPE)

    skull, cerebrum = radius((0, -17, 0), (70, 84, 70)), radius((0, -17, 12), (58, 72, 46))
    layers = [cerebrum < 0.88, cerebrum < 1, skull < 0.93, skull < 0.99, skull < 1.05]
    numbers = np.select(layers, [sided(2, 41), sided(3, 42), 24, 515, 507])
    lobes = np.select([abs(x) < 6, z < 0, y > -15, y > -65], [5, np.where(y > 25, 6, 3), 1, 2], 4)
    atlas = np.isin(numbers, (3, 42)) * (lobes + sided(0, 20))
    for index, (center, radii, pair, _) in enumerate(NUCLEI, len(GYRI) + 1):
        inside = radius(center, radii) < 1
        numbers[inside], atlas[inside] = sided(*pair)[inside], sided(index, index + 20)[inside]
    return numbers.astype(np.int16), lobes.astype(np.uint8), atlas.astype(np.uint8)


def write_training_data(folder):
    """One head, the atlas and one lesion mask, laid out as `python -m training` wants them."""
    numbers, _, atlas = label_map()
    plaque = np.zeros(SHAPE, np.uint8)
    plaque[92:102, 70:110, 92:104] = 1
    for name, array in {"heads/01": numbers, "cerebra": atlas, "ms/01": plaque}.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        nib.save(nib.Nifti1Image(array, AFFINE), folder / f"{name}.nii.gz")
    names = [*GYRI, *(name for *_, name in NUCLEI)]
    rows = [
        f"{i + up}\t{side}_{name}"
        for side, up in (("Left", 0), ("Right", 20))
        for i, name in enumerate(names, 1)
    ]
    (folder / "cerebra.tsv").write_text("\n".join(["index\tname", *rows]))
    return folder
