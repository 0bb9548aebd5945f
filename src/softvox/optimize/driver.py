"""`minimize`: the loop around an ask/tell search."""

import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from softvox.errors import InputError
from softvox.optimize.box import Seed, nan_as_worst, whole_number
from softvox.optimize.dmga import DMGA
from softvox.optimize.gsa import GSA
from softvox.optimize.mpga import MPGA
from softvox.optimize.pso import PSO
from softvox.optimize.sga import SGA

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

METHODS = {"sga": SGA, "mpga": MPGA, "dmga": DMGA, "pso": PSO, "gsa": GSA}
DEFAULT_GENERATIONS = 1000
GENETIC_PATIENCE = 100


def minimize(
    f: Callable[[np.ndarray], Any],
    bounds: ArrayLike,
    method: str = "dmga",
    *,
    seed: Seed = None,
    vectorized: bool = False,
    budget: int | None = None,
    generations: int | None = None,
    patience: float | None = None,
    callback: Callable[["OptimizeResult"], Any] | None = None,
    **options: Any,
) -> "OptimizeResult":
    """Search a box for the least value of `f`.

    The result is SciPy's `OptimizeResult`, with `history` (the best value after each generation) and
    `history_nfev` (the evaluations spent by then).

    Parameters
    ----------
    f : takes a point. NaN counts as the worst value.
    bounds : one finite (low, high) pair a variable.
    method : "dmga", "mpga", "sga", "pso" or "gsa".
    seed : an integer or a NumPy Generator; global random state is never touched.
    vectorized : `f` takes an array with one point a row, and gives one value a row.
    budget : the most evaluations, kept to exactly.
    generations : the most generations; 1,000 if there is no `budget` either.
    patience : stop when the best has stood this many generations: by default 100 for the genetic methods, and
        never for the swarms.
    callback : gets the result so far after each generation, and stops the search by returning True.
    options : go to the method's class, such as `size` or `x0`.

    Examples
    --------
    >>> minimize(lambda x: abs(x[0] - 1), [(-5, 5)], seed=0).x.round(2).tolist()
    [1.0]
    """
    from scipy.optimize import OptimizeResult  # slow to import, and the ask/tell classes do without it

    if str(method).lower() not in METHODS:
        raise InputError(
            f"expected method to be one of {', '.join(METHODS)}, got {method!r}", parameter="method"
        )
    search = METHODS[method.lower()](bounds, seed=seed, **options)
    if budget is not None:
        whole_number("budget", budget, 1)
    if budget is None and generations is None:
        generations = DEFAULT_GENERATIONS
    last = math.inf if generations is None else whole_number("generations", generations, 1)
    if isinstance(search, PSO | GSA):
        search.generations = int(min(last, -(-budget // len(search.points)) if budget else last))
    if patience is None:
        patience = math.inf if isinstance(search, PSO | GSA) else GENETIC_PATIENCE
    if not patience >= 1:
        raise InputError(
            f"expected a patience of 1 or more generations, got {patience}", parameter="patience"
        )

    result = OptimizeResult(x=None, fun=math.inf, nfev=0, nit=0)
    history, improved_at = [], 0
    for generation in itertools.count(1):
        points = search.ask()[: None if budget is None else budget - result.nfev]
        values = evaluate(f, points, vectorized)
        if result.x is None or values.min() < result.fun:
            result.update(x=points[values.argmin()].copy(), fun=float(values.min()))
            improved_at = generation
        result.update(nfev=result.nfev + len(points), nit=generation)
        history.append((result.fun, result.nfev))
        endings = {
            "stopped by the callback": callback and callback(OptimizeResult(result, x=result.x.copy())),
            f"the best value stood for {patience} generations": generation - improved_at >= patience,
            "the budget is spent": result.nfev == budget,
            "the last generation is done": generation == last,
        }
        if any(endings.values()):
            break
        search.tell(points, values)

    result.history, result.history_nfev = (np.array(column) for column in zip(*history, strict=True))
    result.success = result.fun < math.inf
    reason = next(reason for reason, holds in endings.items() if holds)
    result.message = reason if result.success else "the objective was NaN or infinite at every point tried"
    return result


def evaluate(f: Callable[[np.ndarray], Any], points: np.ndarray, vectorized: bool) -> np.ndarray:
    given = points.copy()  # f may write to its argument
    values = np.asarray(f(given) if vectorized else [f(point) for point in given], dtype=float)
    if values.size != len(points):
        raise InputError(
            f"expected the objective to give one value for each of {len(points)} points, got shape "
            f"{values.shape}",
            "a vectorized objective takes one point a row",
        )
    return nan_as_worst(values.ravel())
