# ruff: noqa: F811 (the fixture `card` is imported)
import numpy as np
import pytest
from cluster_reference import fuzzy_memberships, squared_distances, weighted_means
from gpu_cards import card, needs_card, torch, triton  # noqa: F401
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from softvox.cluster.cpu.points import Points
from softvox.cluster.device import check_device, make_points, place
from softvox.cluster.gpu import kernels, launch, rows
from softvox.cluster.gpu import population as card_population
from softvox.cluster.seeding import population
from softvox.cluster.seeding.cells import Cells
from softvox.errors import InputError

# The interpreter computes with NumPy, which warns about the infinities in lanes that are masked later.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
TOLERANCE = {np.float32: 2e-5, np.float64: 1e-11}


def on_card(X, weights=None):
    return make_points(place(X, check_device("cuda")), weights)


def step(points, centers, m):
    return points.hard_step(centers) if m is None else points.fuzzy_step(centers, m)


def sample(n, d, k, dtype=np.float32, seed=0):
    """Points around k centers, those centers, and weights."""
    rng = np.random.default_rng(seed)
    centers = 2 * rng.normal(size=(k, d))
    return (centers[np.arange(n) % k] + rng.normal(size=(n, d))).astype(dtype), centers, rng.random(n) + 0.01


def assert_matches_numpy(found, X, centers, m, weights=None, tolerance=2e-5):
    distances = squared_distances(X, centers) + 1e-200
    if m is None:
        pulls = np.eye(len(centers))[distances.argmin(axis=1)]
    else:
        pulls = fuzzy_memberships(distances / distances.min(axis=1, keepdims=True), m) ** m
    pulls *= 1 if weights is None else weights[:, None]
    reach = np.ptp(np.vstack([X, centers]), axis=0).max()
    used = pulls.any(axis=0)
    expected = weighted_means(X, pulls[:, used])
    np.testing.assert_allclose(found.centers[used], expected, rtol=0, atol=tolerance * reach)
    np.testing.assert_allclose(found.mass, pulls.sum(axis=0), rtol=10 * tolerance)
    assert found.objective == pytest.approx((pulls * distances).sum(), rel=10 * tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n", "d", "k", "m"),
    [
        (1, 1, 1, 2),
        (131, 1, 3, 2),
        (97, 16, 10, 2),
        (65, 9, 17, 1.01),
        (70, 3, 33, 6),
        (75, 17, 5, None),
        (70, 128, 64, 2),
        (70, 131, 3, 1.5),
        (140, 2, 131, 2),
        (140, 2, 131, None),
        (70, 70, 67, 3),
    ],
)
def test_a_step_matches_numpy(n, d, k, m, dtype):
    X, centers, weights = sample(n, d, k, dtype)
    weights = weights * 1e6 if n % 2 else None
    assert_matches_numpy(step(on_card(X, weights), centers, m), X, centers, m, weights, TOLERANCE[dtype])


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 80), st.integers(1, 20), st.integers(1, 20), st.floats(1.2, 4))
def test_a_step_matches_numpy_at_any_shape(n, d, k, m):
    X, centers, weights = sample(n, d, k, np.float64)
    assert_matches_numpy(step(on_card(X, weights), centers, m), X, centers, m, weights, 1e-11)


@pytest.mark.parametrize("d", [3, 12, 130])
def test_a_program_adds_up_several_tiles(d, monkeypatch):
    monkeypatch.setattr(launch, "_PROGRAMS", 2)
    X, centers, weights = sample(300, d, 4)
    assert_matches_numpy(step(on_card(X, weights), centers, 2), X, centers, 2, weights)


@pytest.mark.parametrize(("d", "m"), [(2, 2), (12, 2), (12, 5), (130, 5), (12, None)])
def test_points_on_centers(d, m):
    X = sample(40, d, 3)[0]
    centers = X[:3].astype(float)
    assert_matches_numpy(step(on_card(X), centers, m), X, centers, m)


@pytest.mark.parametrize(("factor", "shift"), [(1, 1e5), (1e-25, 0), (1e25, 0)])
def test_neither_offset_nor_unit_costs_precision(factor, shift):
    X, centers, _ = sample(50, 12, 3, np.float64)
    X, centers = (X * factor + shift).astype(np.float32), centers * factor + shift
    assert_matches_numpy(step(on_card(X), centers, 2), X, centers, 2)


@pytest.mark.parametrize("d", [12, 130])
def test_tight_clusters_far_apart_do_not_cancel(d):
    """|x|² is 10⁷ times the distances here, so expanding them in float32 would leave no correct digit."""
    X, centers, _ = sample(60, d, 4)
    X, centers, far = (X * 8).round() / 8, (centers * 8).round() / 8, np.array([[0], [0], [4096], [4096]])
    X, centers = (X + np.tile(far, (15, 1))).astype(np.float32), centers + far
    assert_matches_numpy(step(on_card(X), centers, 2), X, centers, 2)


def test_tensors_are_read_in_place_in_any_layout(card):
    X, centers, _ = sample(50, 24, 3)
    tensor = torch.tensor(X, device=card)
    for view in tensor.T.contiguous().T, tensor[1::2, 1::2], tensor[:, :5]:
        points, own = on_card(view), centers[:, : view.shape[1]]
        assert points.X.resident.data_ptr() == view.data_ptr()
        assert_matches_numpy(step(points, own, 2), view.cpu().numpy(), own, 2)


@pytest.mark.parametrize("is_streamed", [False, True])
def test_data_goes_in_chunks_and_gives_the_same_bits_twice(is_streamed, monkeypatch):
    monkeypatch.setattr(rows, "_CHUNK_BYTES", 37 * 10 * 4)
    monkeypatch.setattr(rows, "room_on", lambda card: 0 if is_streamed else 1 << 30)
    X, centers, weights = sample(100, 10, 35)
    X = X[::-1]
    points, distances = on_card(X, weights), squared_distances(X, centers)
    assert (points.X.resident is None) == is_streamed
    assert_matches_numpy(step(points, centers, 2), X, centers, 2, weights)
    np.testing.assert_equal(step(points, centers, 2), step(on_card(X, weights), centers, 2))
    labels, least = points.nearest(centers)
    np.testing.assert_array_equal(labels, distances.argmin(axis=1))
    np.testing.assert_allclose(least, distances.min(axis=1), 1e-5)
    np.testing.assert_allclose(points.squared_distances(centers[:11]), distances[:, :11], 1e-5)
    np.testing.assert_allclose(points.memberships(centers, 1.5), fuzzy_memberships(distances, 1.5), 1e-5)


def test_a_full_card_is_streamed_to(monkeypatch):
    empty = torch.empty

    def refuse_the_card(*shape, **options):
        if "device" in options:
            raise torch.OutOfMemoryError
        return empty(*shape, **options)

    X, centers, _ = sample(40, 2, 3)
    with monkeypatch.context() as patch:
        patch.setattr(torch, "empty", refuse_the_card)
        points = on_card(X)
    assert points.X.resident is None
    assert_matches_numpy(step(points, centers, 2), X, centers, 2)


def test_a_card_with_little_shared_memory_gets_smaller_blocks(monkeypatch):
    run, tried = kernels.fused_pass.run, []

    def refuse_one_block(*given, **options):
        tried.append(options["ONE_BLOCK"])
        if options["ONE_BLOCK"]:
            raise triton.OutOfResources(147456, 101376, "shared memory")
        return run(*given, **options)

    monkeypatch.setattr(kernels.fused_pass, "run", refuse_one_block)
    X, centers, _ = sample(40, 70, 3)
    assert_matches_numpy(step(on_card(X), centers, 2), X, centers, 2)
    assert tried == [True, False]


def test_ties_go_to_the_first_center_and_empty_ones_move_as_on_the_cpu():
    X, centers, _ = sample(50, 2, 3, np.float64)
    centers = np.resize(centers, (131, 2))
    np.testing.assert_array_equal(on_card(X).nearest(centers)[0], Points(X).nearest(centers)[0])
    np.testing.assert_allclose(on_card(X).hard_step(centers).centers, Points(X).hard_step(centers).centers)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize(("d", "m"), [(2, None), (12, 2)])
def test_values_that_cannot_be_squared_are_refused(value, d, m):
    X, centers, _ = sample(129, d, 3)
    X[1, 1] = value
    with pytest.raises(InputError, match="expected finite data"):
        step(on_card(X), centers, m)


@pytest.mark.parametrize(
    ("d", "k", "m", "steps", "dtype"),
    [(2, 3, 2.0, 0, np.float32), (2, 3, 2.0, 30, np.float64), (33, 67, 1.5, 2, np.float64)],
)
def test_a_population_settles_in_one_launch_as_on_the_cpu(d, k, m, steps, dtype, card, monkeypatch):
    X, centers, weights = sample(60, d, k, np.float64)
    sets = centers + np.random.default_rng(1).normal(size=(2, k, d))
    tiles, launches, settle = population.lay_out(Cells(X, weights, weights / 9), dtype), [], launch.settle
    monkeypatch.setattr(launch, "settle", lambda *given: launches.append(1) or settle(*given))
    found = card_population.score_population(card_population.send_tiles(tiles, card), sets, m, steps, 1e-3)
    expected = population.score_population(tiles, sets, m, steps, 1e-3)
    assert len(launches) == 1
    np.testing.assert_allclose(found[0], expected[0], atol=100 * TOLERANCE[dtype])
    np.testing.assert_allclose(found[1], expected[1], rtol=10 * TOLERANCE[dtype])


@needs_card
@pytest.mark.parametrize("m", [2, 1.3, None])
@pytest.mark.parametrize(("n", "d", "k"), [(3_000_001, 16, 10), (300_001, 128, 64), (100_001, 300, 200)])
def test_large_steps_match_the_cpu_and_repeat_to_the_bit(n, d, k, m):
    X, centers, weights = sample(n, d, k)
    found, expected = (
        step(on_card(X, weights), centers, m),
        step(Points(X.astype(float), weights), centers, m),
    )
    assert np.linalg.norm(found.centers - expected.centers) < 1e-4 * np.linalg.norm(expected.centers)
    assert found.objective == pytest.approx(expected.objective, rel=1e-4)
    np.testing.assert_equal(step(on_card(X, weights), centers, m), found)


@needs_card
def test_rows_past_two_to_the_31_numbers_are_reached(card):
    if torch.cuda.mem_get_info(card)[0] < 10 << 30:
        pytest.skip("needs 10 GiB free on the card")
    X = torch.zeros((1 << 27) + 5, 16, device=card)
    X[-5:] = 3
    found = on_card(X).hard_step(np.array([[0.5] * 16, [2.5] * 16]))
    np.testing.assert_allclose(found.mass, [1 << 27, 5])
    np.testing.assert_allclose(found.centers[:, 0], [0, 3], atol=1e-6)
