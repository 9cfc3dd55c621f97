import numpy as np
import pytest

pytest.importorskip("sklearn")

from sklearn import neighbors
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from gpucomp.sklearn import KNeighborsTransformer


def test_it_passes_scikit_learns_checks():
    results = check_estimator(KNeighborsTransformer(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "haversine"])
def test_the_graph_is_scikit_learns(rng, metric, mode):
    rows, queries = rng.random((2, 80, 2))
    ours, theirs = (
        kind(n_neighbors=4, mode=mode, metric=metric).fit(rows).transform(queries)
        for kind in (KNeighborsTransformer, neighbors.KNeighborsTransformer)
    )
    assert ours.shape == theirs.shape and ours.indices.tolist() == theirs.indices.tolist()
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-12)


def test_in_a_pipeline(rng):
    rows, queries = rng.random((2, 300, 5))
    labels = rng.integers(0, 3, 300)
    pipeline = make_pipeline(KNeighborsTransformer(7), neighbors.KNeighborsClassifier(7, metric="precomputed"))
    wanted = neighbors.KNeighborsClassifier(7).fit(rows, labels).predict(queries)
    assert pipeline.fit(rows, labels).predict(queries).tolist() == wanted.tolist()
