"""What the benchmarks of the surfaces share: a scan's two sides, and ways to name and compare vertices."""

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

import softvox
from softvox.cortex.surfaces.reconstruct import reconstruct
from softvox.space.mesh import vertex_normals
from softvox.space.scan import Scan, Window

SIDES = ("left", "right")


def segmented(source):
    return inputs_from(softvox.segment_tissue(source, keep_failed=True))


def inputs_from(result):
    """The arguments of `reconstruct`, all but the side."""
    window, model = Window.around(result.mask, result.affine), result.tissues.model
    fractions = {tissue: window.take(result.fractions[tissue]) for tissue in ("GM", "WM")}
    scan = Scan(window.take(result.corrected), window.affine)
    return scan, fractions, window.take(result.regions), model.means, model.noise


def both_sides(source):
    inputs = segmented(source)
    return [reconstruct(*inputs, side) for side in SIDES]


def mean_thickness(sides):
    return np.concatenate([side.thickness[side.is_cortex] for side in sides]).mean()


def named(surfaces, image, numbers):
    """Each cortical vertex's nearest label among `numbers`, in another tool's image; 0 on the medial wall."""
    labels = np.asarray(image.dataobj).squeeze()
    is_wanted = np.isin(labels, numbers)
    tree = cKDTree(nib.affines.apply_affine(image.affine, np.argwhere(is_wanted)))
    inner_third = (2 * surfaces.white.vertices + surfaces.pial.vertices) / 3
    return labels[is_wanted][tree.query(inner_third)[1]].astype(int) * surfaces.is_cortex


def distances(points, mesh):
    """From the points to the mesh: along its nearest vertex's normal, or what lies over 1 mm away."""
    whole, nearest = cKDTree(mesh.vertices).query(points)
    along = ((points - mesh.vertices[nearest]) * vertex_normals(mesh)[nearest]).sum(axis=1)
    return np.maximum(np.abs(along), whole - 1)


def stripped(image):
    """With 1 mm of fluid left around the brain, as a tight skull-stripping leaves it."""
    result = softvox.segment_tissue(image)
    tissue = ndimage.binary_closing(np.pad(np.isin(result.labels, (1, 2)), 4), iterations=3)[4:-4, 4:-4, 4:-4]
    mask = ndimage.binary_dilation(ndimage.binary_fill_holes(tissue))
    return nib.Nifti1Image(image.get_fdata(dtype=np.float32) * mask, image.affine)


def thickened(image, sizes):
    """As if acquired with voxels of these sizes along right, anterior and superior: each is a box's mean."""
    image = nib.as_closest_canonical(image)
    data, to_fine = image.get_fdata(dtype=np.float32), np.eye(4)
    for axis, step in enumerate(np.divide(sizes, image.header.get_zooms()[:3])):
        edges, fine = np.arange(0, data.shape[axis], step)[:, None], np.arange(data.shape[axis])
        weights = np.diff(np.clip(edges - fine, 0, 1), axis=0).astype(np.float32) / step
        data = np.moveaxis(np.tensordot(weights, data, (1, axis)), 0, axis)
        to_fine[axis, axis], to_fine[axis, 3] = step, (step - 1) / 2
    return nib.Nifti1Image(data.astype(np.float32), image.affine @ to_fine)


def noisier(image, share):
    """With Rician noise of that share of white matter's intensity."""
    data = image.get_fdata(dtype=np.float32)
    sigma = share * np.median(data[softvox.segment_tissue(image).labels == 2])
    real, imaginary = np.random.default_rng(0).normal(0, sigma, (2, *data.shape))
    return nib.Nifti1Image(np.hypot(data + real, imaginary).astype(np.float32), image.affine)
