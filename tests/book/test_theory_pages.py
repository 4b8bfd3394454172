import numpy as np
import pytest

import tokengeo as tg
from tokengeo_book import published
from tokengeo_book.studies.toy_process import examine, jacobian, torus, toy_probe


def test_theorem_2_gives_the_published_table():
    for row in published.table("theorem2").to_dict("records"):
        for name in ("fiber", "base"):
            bound = tg.persistence_bound(row[f"d_{name}"], row["latent"], row["context"])
            assert (bound.min_m, bound.holds) == (row[f"min_m_{name}"], row[f"holds_{name}"])


def test_folds_and_crossings_of_known_maps():
    np.testing.assert_allclose(jacobian(torus, np.array([0.0]))[:2, 0], [0, 1], atol=1e-8)
    flattened, eight, itself = (examine(f, 1) for f in (np.cos, lambda t: np.sin(t * [1, 2]), torus))
    assert (flattened.least_rank, eight.least_rank, itself.least_rank) == (0, 1, 1)
    assert (flattened.least_separation, eight.least_separation) == (0, 0)
    assert itself.least_separation == pytest.approx(1)


@pytest.mark.parametrize("d", [1, 2])
def test_the_toy_crosses_itself_below_the_bound_and_not_above(d):
    assert examine(toy_probe(2 * d), d).least_separation == 0
    assert examine(toy_probe(2 * d + 1), d).least_separation > 1e-4
