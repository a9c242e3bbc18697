import numpy as np
import pandas as pd
import pytest

ROW_COUNT = 240


@pytest.fixture
def frame():
    """`a`, `b` and `zone` have missing values. `zone` has four common levels and three rare ones."""
    rng = np.random.default_rng(3)
    a, b, c = rng.lognormal(size=ROW_COUNT), rng.normal(size=ROW_COUNT), rng.uniform(1, 5, ROW_COUNT)
    zone = pd.Series(rng.permutation([*np.resize(list("nesw"), ROW_COUNT - 9), *"pppqqqqrr"]))
    y = 20 + np.log(a) + 2 * b - c + zone.map(ord) % 3 + rng.normal(size=ROW_COUNT)
    result = pd.DataFrame({"y": y, "a": a, "b": b, "c": c, "zone": zone})
    for name, share in (("a", 0.25), ("b", 0.1), ("zone", 0.15)):
        result[name] = result[name].mask(rng.random(ROW_COUNT) < share)
    return result
