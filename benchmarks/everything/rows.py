"""What speed.py times. Code runs in a folder of inputs; the part before `#timed` is not counted in Python."""

from typing import NamedTuple


class Rival(NamedTuple):
    name: str
    code: str
    is_floor: bool = False


class Row(NamedTuple):
    name: str
    command: str  # empty where there is none
    code: str
    rival: Rival


def files(*inputs):
    """Reading the scans, and writing images like those that the row has just written, with nibabel."""
    return Rival(
        "files",
        f"""import glob, nibabel as nib, numpy as np
images = map(nib.load, glob.glob("out/**/*.nii.gz", recursive=True))
made = [(np.asarray(image.dataobj), image.affine) for image in images]
#timed
for path in [path for pattern in {inputs} for path in glob.glob(pattern)]: np.asarray(nib.load(path).dataobj)
for data, affine in made: nib.save(nib.Nifti1Image(data, affine), "floor.nii.gz")""",
        is_floor=True,
    )


def atropos(classes, *scans):
    return Rival(
        "N4 + Atropos",
        f"""import ants, numpy as np
#timed
images = [ants.image_read(path) for path in {scans}]
mask = images[0].new_image_like((images[0].numpy() > 0).astype("float32"))
images = [ants.n4_bias_field_correction(image, mask=mask) for image in images]
images = images if len(images) > 1 else images[0]
ants.atropos(a=images, x=mask, i="kmeans[{classes}]", m="[0.2,1x1x1]", c="[5,0]")""",
    )


def jpeg_xl(scan, is_decoding):
    """On the slices stacked into one picture, from and to a .nii.gz."""
    start = f"""import imagecodecs, nibabel as nib, numpy as np, os, pathlib
threads, path = len(os.sched_getaffinity(0)), pathlib.Path("{scan}.jxl")
#timed
"""
    encode = f"""data = np.asarray(nib.load("{scan}.nii.gz").dataobj).T
picture = data.reshape(-1, data.shape[-1]).astype(np.float32 if data.dtype.kind == "f" else np.uint16)
path.write_bytes(imagecodecs.jpegxl_encode(picture, lossless=True, effort=7, numthreads=threads))"""
    decode = f"""picture = imagecodecs.jpegxl_decode(path.read_bytes(), numthreads=threads)
like = nib.load("{scan}.nii.gz")
nib.save(nib.Nifti1Image(picture.reshape(like.shape[::-1]).T, like.affine), "floor.nii.gz")"""
    return Rival("JPEG XL", start + (decode if is_decoding else encode))


def fuzzy_table(table, counts):
    return Rival(
        "pandas + scikit-fuzzy",
        f"""import pandas as pd, skfuzzy
#timed
table = pd.read_csv("{table}.csv")
points = ((table - table.min()) / (table.max() - table.min())).to_numpy().T
fits = [skfuzzy.cmeans(points, k, 2, 1e-4 * len(table) ** 0.5, 300, seed=0) for k in {counts}]
shares = max(fits, key=lambda fit: fit[6])[1]
added = {{f"m{{k}}": row.round(6) for k, row in enumerate(shares)}}
table.assign(cluster=shares.argmax(0), **added).to_csv("floor.csv")""",
    )


def _segment(name, scan, rival, command="", **options):
    call = f"softvox.segment_tissue({scan!r}, **{options}).save('out', force=True)"
    return Row(
        f"segment, {name}",
        f"segment {scan} {command} -o out --force",
        f"import softvox\n#timed\n{call}",
        rival,
    )


def _fast(name, classes, *scans):
    code = f"from softvox.api.fast import fast\n#timed\nfast({list(scans)}, 'out/a', n_classes={classes})"
    return Row(
        f"fast, {name}",
        f"fast -n {classes} -S {len(scans)} -o out/a {' '.join(scans)}",
        code,
        atropos(classes, *scans),
    )


def _codec(name, scan):
    start, packed = "from softvox.api.compress import *\n#timed\n", f"{scan}.svx"
    for verb, source, output in (
        ("compress", f"{scan}.nii.gz", packed),
        ("decompress", packed, "out/a.nii.gz"),
    ):
        code = f"{start}{verb}_file({source!r}, {output!r}, force=True)"
        yield Row(
            f"{verb}, {name}", f"{verb} {source} -o {output} --force", code, jpeg_xl(scan, verb != "compress")
        )


def _cluster(name, table, k):
    call = f"cluster_table('{table}.csv', {k!r}).save('out/a.csv', force=True)"
    code = f"from softvox.api.cluster import *\n#timed\n{call}"
    rival = fuzzy_table(table, range(2, 11) if k == "auto" else [k])
    return Row(f"cluster, {name}", f"cluster {table}.csv -k {k} -o out/a.csv --force", code, rival)


def _estimator(name):
    start = "import numpy as np\nX = np.load('points.npy')\n"
    ours = start + f"from softvox.cluster import {name}\nmodel = {name}(5, random_state=0)\n"
    if name == "KMeans":
        peer, theirs = (
            "scikit-learn",
            start + "from sklearn.cluster import KMeans\nmodel = KMeans(5, random_state=0)\n",
        )
        fit, predict = "model.fit(X)", "model.predict(X)"
    else:  # no library has the other variants, so plain fuzzy c-means stands for them
        peer, theirs = "scikit-fuzzy", start + "import skfuzzy\n"
        fit = "centers = skfuzzy.cmeans(X.T, 5, 2, 1e-4 * len(X) ** 0.5, 300, seed=0)[0]"
        predict = "skfuzzy.cmeans_predict(X.T, centers, 2, 1, 1)"
    yield Row(f"{name}.fit", "", f"{ours}#timed\nmodel.fit(X)", Rival(peer, f"{theirs}#timed\n{fit}"))
    method, sample = (
        "predict" if name == "KMeans" else "predict_proba",
        "X, whole = X[:2000], X\n{}\nX = whole\n#timed\n",
    )
    yield Row(
        f"{name}.{method}",
        "",
        ours + sample.format("model.fit(X)") + f"model.{method}(X)",
        Rival(peer, theirs + sample.format(fit) + predict),
    )


_RASTRIGIN = """import numpy as np
budget, box = len(np.load("points.npy", mmap_mode="r")) // 4, [(-5, 5)] * 10
def f(x): return np.sum(x * x - 10 * np.cos(2 * np.pi * x))
"""
_SLICES = Rival(
    "files",
    """import glob, numpy as np, torch
from PIL import Image
#timed
torch.from_numpy(np.array([Image.open(path) for path in glob.glob("slices/*/*.png")]))""",
    is_floor=True,
)
_ESTIMATORS = [
    "FuzzyCMeans",
    "DMGAFuzzyCMeans",
    "KMeans",
    "FBACN",
    "NoiseCMeans",
    "PossibilisticCMeans",
    "LpCMeans",
    "EpsilonInsensitiveCMeans",
]
ROWS = [
    _segment("stripped", "brain.nii.gz", atropos(3, "brain.nii.gz")),
    _segment("head", "head.nii.gz", files("head.nii.gz")),
    _segment("DICOM", "dicom", files("head.nii.gz")),
    _segment("0.5 mm", "fine.nii.gz", files("fine.nii.gz")),
    _segment("thick slices", "thick.nii.gz", files("thick.nii.gz")),
    _segment(
        "with FLAIR",
        "t1.nii.gz",
        files("t1.nii.gz", "flair.nii.gz"),
        "--flair flair.nii.gz",
        flair="flair.nii.gz",
    ),
    _segment("with template", "head.nii.gz", files("head.nii.gz"), "--template", template=True),
    Row(
        "tumor",
        "tumor tumor-flair.nii.gz --t2 tumor-t2.nii.gz -o out --force",
        "import softvox\n#timed\n"
        "softvox.segment_tumor('tumor-flair.nii.gz', 'tumor-t2.nii.gz').save('out', force=True)",
        files("tumor-*.nii.gz"),
    ),
    Row(
        "change",
        "change head.nii.gz again.nii.gz -o out --force",
        "import softvox\n#timed\n"
        "softvox.measure_change('head.nii.gz', 'again.nii.gz').save('out', force=True)",
        files("head.nii.gz", "again.nii.gz"),
    ),
    _fast("3 classes", 3, "t1.nii.gz"),
    _fast("4 classes", 4, "t1.nii.gz"),
    _fast("two channels", 3, "t2.nii.gz", "t1.nii.gz"),
    Row(
        "bids",
        "bids study out participant",
        "from softvox.api.study import segment_study\n#timed\nsegment_study('study', 'out')",
        files("study/*/*/*.nii.gz"),
    ),
    *_codec("3-D", "head"),
    *_codec("4-D", "series"),
    *_codec("float", "float"),
    _cluster("200 and 2,000 rows", "few", 5),
    _cluster("up to a million", "many", 5),
    _cluster("-k auto", "some", "auto"),
    *(row for name in _ESTIMATORS for row in _estimator(name)),
    Row(
        "minimize",
        "",
        _RASTRIGIN + "from softvox.optimize import minimize\n#timed\n"
        "minimize(f, box, seed=0, budget=budget, generations=10**6, patience=10**6)",
        Rival(
            "SciPy's differential evolution",
            _RASTRIGIN + "from scipy.optimize import differential_evolution\n#timed\n"
            "differential_evolution(f, box, maxiter=budget // 150, tol=0, polish=False, seed=0)",
        ),
    ),
    Row(
        "recognize train",
        "recognize train slices -o model.safetensors --epochs 2 --force",
        "from softvox.api.recognize import train\n#timed\n"
        "train('slices', 'model.safetensors', epochs=2, force=True)",
        _SLICES,
    ),
    Row(
        "recognize predict",
        "recognize predict model.safetensors slices -o out/a.csv --force",
        "from softvox.api.recognize import predict\n#timed\n"
        "predict('model.safetensors', 'slices', 'out/a.csv', force=True)",
        _SLICES,
    ),
]
