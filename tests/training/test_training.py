import json
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from label_maps import AFFINE, label_map
from phantoms import template_phantom
from safetensors.numpy import load_file, save_file

from softvox.anatomy import find_anatomy
from softvox.anatomy.engine.body import fold, run_body
from softvox.anatomy.engine.weights import SHIPPED, Network, as_layers, read_layout, write_weights
from softvox.anatomy.finder import run_finder
from softvox.anatomy.labeller import CERTAIN, DISTANCE_STEP, label_cells
from softvox.anatomy.layout import head_level
from softvox.recognize.device import choose_device
from softvox.space.scan import Scan
from training.__main__ import main
from training.courses import MEDIAL, seed_centers
from training.export import from_integers, measure_peaks, to_integers
from training.gradients import drawn_ahead, on_card, on_cores
from training.layout import FLUID, KINDS, LAYOUT, MASS
from training.losses import as_exercise, at_asked, finder_loss, labeller_loss
from training.networks import Finder, Labeller
from training.real import Advice, RealHead, View
from training.score import posterior_volumes, score_on_synthetic
from training.synthesis.contrasts import draw_contrast
from training.synthesis.heads import DISTANCE_STEP as MARK_STEP
from training.synthesis.paint import Shrink, paint
from training.synthesis.scans import Frame
from training.trainer import Course, Trainer
from training.twins import draw_twin

CPU = torch.device("cpu")
SMALL = (48, 48, 48)  # torch's bfloat16 gradients are wrong where a level is only two cells wide


def shipped(kind):
    network = kind()
    from_integers(network, SHIPPED / f"{kind.__name__.lower()}.safetensors")
    return network


def exported(network, synthesizer):
    return to_integers(network, measure_peaks(network, synthesizer, 2))


def patch_of(synthesizer, shape, seed=0):
    random = np.random.default_rng(seed)
    return synthesizer.patch(Frame.draw(shape, True, random), random, "t1")


def nudged(kind):
    """Weights that no integers hold exactly."""
    network, random = shipped(kind), torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data *= 1 + 0.02 * torch.randn(weight.shape, generator=random)
    return network


@pytest.mark.parametrize(
    ("kind", "loss", "steps"), [(Labeller, labeller_loss, 15), (Finder, finder_loss, 60)]
)
def test_a_few_steps_lower_the_loss(synthesizer, tmp_path, monkeypatch, kind, loss, steps):
    monkeypatch.setattr("training.gradients.available_cores", lambda: 1)  # more would spin on a busy machine
    torch.manual_seed(0)
    random, network = np.random.default_rng(1), kind()
    scan = (
        synthesizer.overview(SMALL, random)
        if kind is Finder
        else as_exercise(patch_of(synthesizer, (64, 48, 48)))
    )
    before = loss(network, network, scan)[0].item()
    Trainer(network, tmp_path / "run.pt", CPU).train(Course(lambda *_: scan, loss, steps, rate=0.08, batch=1))
    assert loss(network, network, scan)[0].item() < 0.7 * before


def test_a_resumed_run_ends_where_an_unbroken_one_does(synthesizer, tmp_path, monkeypatch):
    monkeypatch.setattr("training.trainer._CHECKPOINT_SECONDS", 0)
    course = Course(lambda _, random: synthesizer.overview(SMALL, random), finder_loss, steps=6, rate=0.05)

    def cut_off(step, random):
        if step == 3:
            raise KeyboardInterrupt
        return course.draw(step, random)

    unbroken = Trainer(shipped(Finder), tmp_path / "a.pt", CPU).train(course)
    with pytest.raises(KeyboardInterrupt):
        Trainer(shipped(Finder), tmp_path / "b.pt", CPU).train(replace(course, draw=cut_off))
    resumed = Trainer(Finder(), tmp_path / "b.pt", CPU)
    assert resumed.step == 3
    torch.testing.assert_close(resumed.train(course).state_dict(), unbroken.state_dict())


@torch.no_grad()
def test_k_means_gives_the_clustering_layer_useful_centers(synthesizer):
    network, patch = shipped(Labeller), as_exercise(patch_of(synthesizer, MEDIAL))
    torch.manual_seed(0)
    torch.nn.init.normal_(network.last.centers)
    before = labeller_loss(network, network, patch)[0].item()
    seed_centers(network, synthesizer, KINDS, patches=2)
    assert labeller_loss(network, network, patch)[0].item() < before / 2


def test_a_new_class_leaves_the_other_centers_in_place(synthesizer, tmp_path):
    """It is put among the others, and its number is beyond any that the kernels have seen."""
    layout = replace(
        LAYOUT,
        left=(0, *range(200, 214), *LAYOUT.left[1:]),
        right=(0, *range(200, 214), *LAYOUT.right[1:]),
    )
    old, new = shipped(Labeller), Labeller(layout)
    from_integers(new, SHIPPED / "labeller.safetensors")
    assert torch.equal(new.last.centers[:, [0, *range(15, len(layout.left))]], old.last.centers)

    new.last.centers.data[:, 1:15] = 9  # far from every voxel
    write_weights(tmp_path / "new.safetensors", exported(new, synthesizer), layout)
    assert read_layout(tmp_path / "new.safetensors") == layout
    patch = patch_of(synthesizer, (64, 48, 48))
    before, after = (
        engine_votes(Network(as_layers(arrays), its), patch).numbers[..., 0]
        for arrays, its in (
            (exported(old, synthesizer), LAYOUT),
            (load_file(tmp_path / "new.safetensors"), layout),
        )
    )
    assert np.mean(before == after) > 0.999


def engine_votes(network, patch):
    cells = np.ones(np.array(patch.image.shape) // 2, bool)
    places = network.layout.place_features(patch.frame.corner, patch.image.shape)
    features = run_body(network, patch.image, LAYOUT.typical_level, cells, places)
    return label_cells(network, features, cells)


@torch.no_grad()
def test_the_exported_labeller_agrees_with_torch(synthesizer):
    network, patch = nudged(Labeller), patch_of(synthesizer, (64, 80, 48))
    found = engine_votes(Network(as_layers(exported(network, synthesizer)), LAYOUT), patch)
    inputs = patch.image, LAYOUT.place_features(patch.frame.corner, patch.image.shape)
    answers = network(*(torch.from_numpy(fold(each)) for each in inputs), patch.turn)

    def asked(voxels):
        return at_asked(voxels, patch)

    scores = network.last(answers.points)
    three, on_right = (
        scores.topk(3, 0).values,
        (answers.sides > 0).numpy() ^ asked(np.indices(patch.image.shape)[0] >= 32),
    )
    expected = np.array([LAYOUT.left, LAYOUT.right])[on_right.astype(int), scores.argmax(0)]
    decided = ((three[0] - three[1] > 0.1) & (answers.sides.abs() > 0.1)).numpy()
    assert decided.mean() > 0.9 and np.mean((asked(found.numbers[..., 0]) != expected)[decided]) < 1e-3
    assert np.mean(asked(found.numbers[..., 3]) != 1 + answers.lobes.argmax(1).numpy()) < 0.01
    assert np.abs(asked(found.probabilities[..., 0]) / CERTAIN - three.softmax(0)[0].numpy()).mean() < 0.005
    assert (
        np.abs(asked(found.probabilities[..., 3]) * DISTANCE_STEP - (-2 * three[0]).sqrt().numpy()).mean()
        < 0.05
    )
    assert np.abs(asked(found.membranes) / CERTAIN - answers.membranes.sigmoid().numpy()).mean() < 0.005


def test_a_mirrored_image_gets_exactly_the_mirrored_labels(synthesizer):
    network, patch = (
        Network(as_layers(load_file(SHIPPED / "labeller.safetensors")), LAYOUT),
        patch_of(synthesizer, (64, 48, 48)),
    )
    plain, mirrored = (
        engine_votes(network, replace(patch, image=each)) for each in (patch.image, patch.image[::-1].copy())
    )
    other_side = np.zeros(256, np.uint8)
    other_side[[*LAYOUT.left, *LAYOUT.right]] = [*LAYOUT.right, *LAYOUT.left]
    assert np.array_equal(plain.probabilities, mirrored.probabilities[::-1])
    assert np.array_equal(plain.numbers[..., :3], other_side[mirrored.numbers[::-1, ..., :3]])


def test_weights_that_were_trained_with_release_0_2_still_open(synthesizer, tmp_path):
    """They have no layout, no fold and none of the later outputs."""
    for name in ("finder", "labeller"):
        arrays = load_file(SHIPPED / f"{name}.safetensors")
        kept = {key: each for key, each in arrays.items() if not key.startswith("membranes")}
        save_file(kept, tmp_path / f"{name}.safetensors")
    phantom = template_phantom(step=3)
    anatomy = find_anatomy(Scan(phantom.data, phantom.affine), weights=tmp_path)
    assert not anatomy.layout.is_folded and anatomy.contrasts == {}
    assert 4 < sum(ml for name, ml in posterior_volumes(anatomy).items() if "Hippocampus" in name) < 14


@pytest.fixture(scope="module")
def twins(synthesizer):
    """Of a painted head, which stands in for a real one."""
    contrast, where = (
        draw_contrast(np.random.default_rng(0), "t1"),
        np.indices(label_map()[0].shape, np.float32),
    )
    canvas = paint(synthesizer.heads[0], where, contrast, Shrink(), 1)
    distances = (np.uint8(each / MARK_STEP) for each in (canvas.to_ventricle, canvas.to_brain))
    marks = Scan(np.stack([canvas.kinds, np.zeros_like(canvas.kinds), *distances], -1), AFFINE)
    view = View(Scan(canvas.image, AFFINE), "t1", 0.8, np.array(contrast.tissues[1:4]))
    randoms = map(np.random.default_rng, range(24))
    heads = [RealHead([view], marks, True, 1)]
    return [draw_twin(heads, Frame.draw((64, 64, 64), False, random), random) for random in randoms]


def test_a_twin_shows_its_originals_anatomy_but_for_what_it_is_told(twins):
    likeness = []
    for twin in twins:
        same = (twin.advice != Advice.TOLD) & (twin.kinds > FLUID)
        assert (twin.advice[twin.kinds == MASS] == Advice.TOLD).all()
        likeness += [np.corrcoef(twin.image[same], twin.original[same])[0, 1]] if same.sum() > 1000 else []
    assert 0.6 < np.median(likeness) < 0.999
    assert any(((twin.image == 0) & (twin.original > 0.3)).mean() > 0.05 for twin in twins)  # stripped


@torch.no_grad()
def test_a_twin_is_judged_by_the_teachers_reading_of_the_original(twins):
    network = shipped(Labeller)
    twin = min(twins, key=lambda each: np.mean(each.advice == Advice.TOLD))
    alike, unlike = (
        labeller_loss(network, network, as_exercise(replace(twin, original=each)))[0]
        for each in (twin.image, np.roll(twin.image, 5, 2))
    )
    assert alike < 0.8 * unlike


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_card_finds_the_gradients_that_the_cores_do(synthesizer, twins):
    """Without a card, the CPU stands in for it."""
    patches = [replace(patch_of(synthesizer, (64, 48, 48), seed), turn=3) for seed in range(2)]
    scans = [[as_exercise(patches[step]), as_exercise(replace(twins[step], turn=5))] for step in range(2)]

    def gradients(work, device):
        network = Trainer(shipped(Labeller), SHIPPED / "no checkpoint", choose_device(device)).network

        def learn(scan):
            loss, tally = labeller_loss(network, network, scan)
            return torch.autograd.grad(loss, list(network.parameters())), tally

        steps = work(lambda step, member: scans[step][member], learn, range(2), 2)
        return [torch.cat([each.flatten().cpu() for each in sums]) for sums, _ in steps]

    for found, expected in zip(gradients(on_card, "auto"), gradients(on_cores, "cpu"), strict=True):
        assert (found - expected).norm() < 0.1 * expected.norm()  # bfloat16 has 8 bits


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_scans_that_are_drawn_ahead_come_in_order():
    scans = drawn_ahead(lambda step, member: (step, member), range(3, 60), 2)
    assert list(scans) == [(step, member) for step in range(3, 60) for member in range(2)]


@torch.no_grad()
def test_the_exported_finder_agrees_with_torch(synthesizer):
    network, image = nudged(Finder), synthesizer.overview((64, 80, 48), np.random.default_rng(0)).image
    image = np.minimum(image, 1.5 * head_level(image))
    answers = run_finder(Network(as_layers(exported(network, synthesizer)), LAYOUT), image).reshape(-1, 4)
    expected = (
        network(torch.from_numpy(image * LAYOUT.typical_level / head_level(image))).clamp(-8, 8).numpy()
    )
    assert np.abs(answers - expected).mean(0) == pytest.approx([0, 0, 0, 0], abs=0.01)


@pytest.mark.parametrize("kind", [Finder, Labeller])
def test_weights_come_back_from_their_integers(synthesizer, kind, tmp_path):
    network, restored = nudged(kind), kind()
    write_weights(tmp_path / "network.safetensors", exported(network, synthesizer), LAYOUT)
    from_integers(restored, tmp_path / "network.safetensors")
    for before, after in zip(network.parameters(), restored.parameters(), strict=True):
        assert (after - before).norm() < 0.02 * before.norm()


def test_one_command_trains_scores_each_checkpoint_and_keeps_the_best(
    training_data, synthesizer, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("training.__main__.measure_peaks", partial(measure_peaks, count=1))
    scorers = iter([score_on_synthetic, lambda *_: {"synthetic": 0.0}])  # the later checkpoint is worse
    monkeypatch.setattr("training.__main__.score_on_synthetic", lambda *given: next(scorers)(*given))
    (tmp_path / "heads").mkdir()
    synthesizer.heads[0].save(tmp_path / "heads/01.npz")
    steps = [
        "--finder-steps",
        "1",
        "--labeller-steps",
        "2",
        "--score-every",
        "1",
        "--scored",
        "3",
        "--namer-scans",
        "8",
    ]
    main([str(training_data), str(tmp_path), *steps])
    scores = {
        step: json.loads((tmp_path / f"checkpoints/{step}/scores.json").read_text())["synthetic"]
        for step in "12"
    }
    assert scores["1"] > 0.03 > scores["2"] and capsys.readouterr().out.endswith("kept step 1\n")
    kept, made = (
        load_file(tmp_path / each / "labeller.safetensors") for each in ("weights", "checkpoints/1")
    )
    assert all(np.array_equal(kept[name], made[name]) for name in made)
    assert 1 < read_layout(tmp_path / "weights/labeller.safetensors").greatest_strangeness < 5
    assert sorted(path.name for path in (tmp_path / "weights").iterdir()) == [
        "finder.safetensors",
        "labeller.safetensors",
        "namer.safetensors",
        "usual.npz",
    ]
