from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from softvox.anatomy.engine.body import run_body
from softvox.anatomy.engine.weights import SHIPPED, as_layers
from softvox.anatomy.finder import run_finder
from softvox.anatomy.labeller import CERTAIN, DISTANCE_STEP, label_cells
from softvox.anatomy.layout import NUMBER_OF, TYPICAL_LEVEL, head_level, place_features
from training.__main__ import main
from training.courses import example_runs, seed_centers
from training.export import from_integers, measure_peaks, to_integers
from training.losses import finder_loss, labeller_loss
from training.networks import Finder, Labeller, to_cells
from training.trainer import Course, Trainer

CPU = torch.device("cpu")
SMALL = (48, 48, 48)  # torch's bfloat16 gradients are wrong where a level is only two cells wide


def shipped(kind):
    network = kind()
    from_integers(network, load_file(SHIPPED / f"{kind.__name__.lower()}.safetensors"))
    return network


def exported(network, studio):
    return to_integers(network, measure_peaks(network, example_runs(network, studio, 2)))


def nudged(kind):
    """Weights that no integers hold exactly."""
    network, random = shipped(kind), torch.Generator().manual_seed(0)
    for weight in network.parameters():
        weight.data *= 1 + 0.02 * torch.randn(weight.shape, generator=random)
    return network


@pytest.mark.parametrize(
    ("kind", "loss", "draw", "steps"),
    [(Labeller, labeller_loss, "patch", 15), (Finder, finder_loss, "overview", 60)],
)
def test_a_few_steps_lower_the_loss(studio, tmp_path, kind, loss, draw, steps):
    torch.manual_seed(0)
    scan, network = getattr(studio, draw)(SMALL, np.random.default_rng(1)), kind()
    before = loss(network, scan)[0].item()
    Trainer(network, tmp_path / "run.pt", CPU).train(Course(lambda *_: scan, loss, steps=steps, rate=0.08))
    assert loss(network, scan)[0].item() < 0.7 * before


def test_a_resumed_run_ends_where_an_unbroken_one_does(studio, tmp_path, monkeypatch):
    monkeypatch.setattr("training.trainer._CHECKPOINT_SECONDS", 0)
    course = Course(lambda _, random: studio.overview(SMALL, random), finder_loss, steps=6, rate=0.05)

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


def test_k_means_gives_the_clustering_layer_useful_centers(studio):
    network, patch = shipped(Labeller), studio.patch((80, 96, 80), np.random.default_rng(0), "t1")
    torch.manual_seed(0)
    torch.nn.init.normal_(network.last.centers)
    before = labeller_loss(network, patch)[0].item()
    seed_centers(network, studio, patches=2)
    assert labeller_loss(network, patch)[0].item() < before / 2


@torch.no_grad()
def test_the_exported_labeller_agrees_with_torch(studio):
    network, patch = nudged(Labeller), studio.patch((64, 80, 48), np.random.default_rng(0), "t1")
    layers, places = as_layers(exported(network, studio)), place_features(patch.corner, patch.image.shape)
    cells = np.ones((32, 40, 24), bool)
    found = label_cells(layers, run_body(layers, patch.image, 1, cells, places), cells)

    def by_cell(voxels):
        return to_cells(torch.tensor(voxels)).reshape(-1, 8).numpy()

    scores, regions = network(torch.from_numpy(patch.image), torch.from_numpy(places))
    three = scores.topk(3, 0).values
    expected = NUMBER_OF[(regions[:, :8] > 0).int(), scores.argmax(0)]
    decided = ((three[0] - three[1] > 0.1) & (regions[:, :8].abs() > 0.1)).numpy()
    assert decided.mean() > 0.9 and np.mean((by_cell(found.numbers[..., 0]) != expected)[decided]) < 1e-3
    assert np.mean(by_cell(found.numbers[..., 3])[:, 0] != 1 + regions[:, 8:].argmax(1).numpy()) < 0.01
    assert np.abs(by_cell(found.chances[..., 0]) / CERTAIN - three.softmax(0)[0].numpy()).mean() < 0.003
    assert (
        np.abs(by_cell(found.chances[..., 3]) * DISTANCE_STEP - (-2 * three[0]).sqrt().numpy()).mean() < 0.05
    )


@torch.no_grad()
def test_the_exported_finder_agrees_with_torch(studio):
    network, image = nudged(Finder), studio.overview((64, 80, 48), np.random.default_rng(0)).image
    image = np.minimum(image, 1.5 * head_level(image))
    answers = run_finder(as_layers(exported(network, studio)), image).reshape(-1, 4)
    expected = network(torch.from_numpy(image * TYPICAL_LEVEL / head_level(image))).clamp(-8, 8).numpy()
    assert np.abs(answers - expected).mean(0) == pytest.approx([0, 0, 0, 0], abs=0.01)


@pytest.mark.parametrize("kind", [Finder, Labeller])
def test_weights_come_back_from_their_integers(studio, kind):
    network, restored = nudged(kind), kind()
    from_integers(restored, exported(network, studio))
    for before, after in zip(network.parameters(), restored.parameters(), strict=True):
        assert (after - before).norm() < 0.02 * before.norm()


def test_one_command_trains_exports_and_scores(training_data, studio, tmp_path, capsys):
    (tmp_path / "heads").mkdir()
    studio.heads[0].save(tmp_path / "heads/01.npz")
    main([str(training_data), str(tmp_path), "--finder-steps", "2", "--labeller-steps", "2", "--scored", "2"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("labeller, step 2 of 2")
    assert float(next(line for line in lines if "Left-Cerebral-White" in line).split()[0]) > 0.3
    assert sorted(path.name for path in (tmp_path / "weights").iterdir()) == [
        "finder.safetensors",
        "labeller.safetensors",
        "usual.npz",
    ]
