"""The share of entries that outlive an idle time."""

from cachecast.core.arrays import Floats
from cachecast.core.compiled import inline


@inline
def alive(curve: Floats, age: float) -> float:
    if age < curve[0, 0]:
        return 1.0
    for point in range(1, len(curve)):
        if age < curve[point, 0]:
            along = (age - curve[point - 1, 0]) / (curve[point, 0] - curve[point - 1, 0])
            return float(curve[point - 1, 1] + along * (curve[point, 1] - curve[point - 1, 1]))
    return 0.0
