"""Population search over a box. Importing this package does not import SciPy.

Each algorithm is an ask/tell class: `ask()` gives points to score, one a row, and `tell(points, values)`
takes them back, in the same order. The caller may improve the points in between. Lower values are better.
"""

from softvox.optimize.dmga import DMGA
from softvox.optimize.driver import minimize
from softvox.optimize.gsa import GSA
from softvox.optimize.mpga import MPGA
from softvox.optimize.pso import PSO
from softvox.optimize.sga import SGA

__all__ = ["DMGA", "GSA", "MPGA", "PSO", "SGA", "minimize"]
