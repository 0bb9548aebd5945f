import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import LEVELS, bias_field, brain_phantom, dice, template_phantom
from scipy import ndimage

from softvox.errors import InputError
from softvox.segment.classes.find import find_classes
from softvox.segment.tissue.fractions import PARTS, whole_parts
from softvox.threads import thread_limit

SPACING = np.full(3, 2.0)


def segment(phantom, channels, count):
    classes = find_classes(channels, phantom.mask, SPACING, count)
    return classes.reordered(np.argsort(classes.centers[:, 0]))


def scores(classes, truth):
    return [dice(classes.labels == k, truth == k) for k in range(len(classes.centers))]


def tissue_numbers(phantom):
    return phantom.fractions.argmax(axis=0)[phantom.mask]


def acquire(phantom, levels, seed, noise=25):
    clean = np.tensordot(levels, phantom.fractions, 1) * bias_field(phantom.mask, 0.2)
    return (clean + np.random.default_rng(seed).normal(0, noise, clean.shape)).astype(np.float32)


@pytest.mark.parametrize("csf", [0.15, 0.02])
def test_two_channels_each_with_its_own_bias_and_scale(csf):
    t1, t2 = brain_phantom(csf=csf), brain_phantom("t2", csf=csf, bias=-0.3, seed=1)
    classes = segment(t1, [t1.data, t2.data * np.float32(1e-4)], 3)
    assert min(scores(classes, tissue_numbers(t1))) > 0.93
    for gain, strength in zip(classes.gains, (0.2, -0.3), strict=True):
        assert np.std(np.log(gain / bias_field(t1.mask, strength)[t1.mask])) < 0.015
    assert classes.centers[:, 0] == pytest.approx(LEVELS["t1"], abs=60)
    assert np.abs(classes.fractions - t1.fractions[:, t1.mask]).mean() < 0.05


def test_very_bright_fluid_does_not_draw_the_tissues_centers():
    phantom, rng = template_phantom(), np.random.default_rng(0)
    fractions = ndimage.gaussian_filter(phantom.fractions, (0, 0.6, 0.6, 0.6))
    fractions /= np.maximum(fractions.sum(axis=0), 1e-6)
    channels = [
        rng.normal(np.tensordot(levels, fractions, 1), noise).astype(np.float32)
        for levels, noise in (((300, 720, 1000), 60), ((3300, 1100, 700), 20))
    ]
    assert min(scores(segment(phantom, channels, 3), fractions.argmax(axis=0)[phantom.mask])[1:]) > 0.93


def test_two_channels_separate_what_neither_does_alone():
    phantom = brain_phantom()
    channels = [acquire(phantom, (300, 800, 801), 1), acquire(phantom, (600, 600, 900), 2)]
    classes = find_classes(channels, phantom.mask, SPACING, 3)
    classes = classes.reordered(np.argsort(classes.centers.sum(axis=1)))
    assert min(scores(classes, tissue_numbers(phantom))) > 0.93


def test_a_channel_of_noise_does_little_harm():
    phantom = brain_phantom()
    classes = segment(phantom, [phantom.data, acquire(phantom, (900, 900, 900), 1, noise=150)], 3)
    assert min(scores(classes, tissue_numbers(phantom))) > 0.9


def test_two_classes_part_fluid_from_a_brain_with_poor_contrast():
    phantom = brain_phantom()
    classes = segment(phantom, [acquire(phantom, (300, 800, 850), 1)], 2)
    assert min(scores(classes, np.minimum(tissue_numbers(phantom), 1))) > 0.95


def test_a_small_lesion_gets_the_fourth_class():
    phantom = brain_phantom()
    lesion = np.linalg.norm(np.indices(phantom.mask.shape).T - [45, 39, 38], axis=-1).T < 6
    data = np.where(lesion, acquire(phantom, (1400, 1400, 1400), 1), phantom.data)
    truth = np.where(lesion[phantom.mask], 3, tissue_numbers(phantom))
    assert min(scores(segment(phantom, [data], 4), truth)) > 0.9


def test_threads_do_not_change_the_result():
    phantom, results = brain_phantom(), []
    for threads in (1, 2):
        with thread_limit(threads):
            results.append(segment(phantom, [phantom.data], 4).fractions)
    assert np.array_equal(*results)


def test_refuses_a_uniform_channel():
    phantom = brain_phantom()
    with pytest.raises(InputError, match="uniform"):
        segment(phantom, [phantom.data, np.ones_like(phantom.data)], 3)


@given(st.integers(2, 10), st.integers(0, 1000))
def test_whole_parts_lose_nothing(count, seed):
    shares = np.random.default_rng(seed).dirichlet([0.3] * count, 50).T.astype(np.float32)
    parts = whole_parts(shares)
    assert np.all(parts.sum(axis=0) == PARTS) and parts.min() >= 0
    assert np.abs(parts - shares * PARTS).max() <= 1
