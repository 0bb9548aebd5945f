"""Training the namer, which says what kind of scan the labeller was shown."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

from softvox.anatomy.namer import describe
from softvox.threads import thread_map
from training.layout import LAYOUT
from training.real import RealHead
from training.synthesis.scans import Frame, Patch, Synthesizer
from training.twins import draw_twin

# How often each is shown, which is also the namer's prior.
_SHARES = {
    **{"t1": 0.13, "flat t1": 0.07, "t2": 0.2, "pd": 0.09, "flair": 0.22},
    **{"infant t1": 0.07, "infant t2": 0.04, "dwi": 0.06, "adc": 0.06, "epi": 0.06},
}
_FRAME = (144, 64, 80)  # from ear to ear, so that most show the scalp, the nuclei and the cerebellum
_TWIN_SHARE = 0.12
_HIDDEN = 64
_COPIES, _JITTER = 6, 0.2  # of each description, with noise of that many spreads: real scans lie a little off


def draw_descriptions(
    synthesizer: Synthesizer, real: Sequence[RealHead], count: int, seed: int
) -> Iterator[tuple[NDArray, str]]:
    def draw(number: int) -> tuple[NDArray | None, str]:
        random = np.random.default_rng([seed, number])
        frame = Frame.draw(_FRAME, True, random)
        if real and random.uniform() < _TWIN_SHARE:
            return _described(draw_twin(real, frame, random))
        return _described(
            synthesizer.patch(frame, random, random.choice(list(_SHARES), p=list(_SHARES.values())))
        )

    return ((each, name) for each, name in thread_map(draw, range(count)) if each is not None)


def _described(patch: Patch) -> tuple[NDArray | None, str]:
    return describe(patch.image, np.array(LAYOUT.left, np.uint8)[patch.kinds]), patch.contrast


def fit_namer(examples: Sequence[tuple[NDArray, str]]) -> dict[str, NDArray]:
    descriptions = np.array([description for description, _ in examples])
    answers = [LAYOUT.contrasts.index(name) for _, name in examples]
    mean, spread = descriptions.mean(0), descriptions.std(0) + 1e-3
    points = np.tile((descriptions - mean) / spread, (_COPIES, 1))
    points += np.random.default_rng(0).normal(0, _JITTER, points.shape)
    model = MLPClassifier((_HIDDEN,), alpha=0.02, max_iter=60, random_state=0)
    for _ in range(model.max_iter):
        model.partial_fit(points, np.tile(answers, _COPIES), classes=range(len(LAYOUT.contrasts)))
    (hidden, answer), (hidden_bias, answer_bias) = model.coefs_, model.intercepts_
    arrays = {
        "hidden": hidden / spread[:, None],
        "hidden_bias": hidden_bias - (mean / spread) @ hidden,
        "answer": answer,
        "answer_bias": answer_bias,
    }
    return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}
