"""An exact neighbours graph for scikit-learn's pipelines, UMAP and scanpy."""

import numbers
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import Array
from ._errors import InputError
from ._index import Index

__all__ = ["KNeighborsTransformer"]

# Those that mean the same in both libraries.
METRICS = ("euclidean", "l2", "sqeuclidean", "cosine", "manhattan", "cityblock", "l1", "chebyshev", "haversine")
MODES = ("distance", "connectivity")


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns rows into a sparse graph of their nearest fitted rows, as scikit-learn's class of this name does.

    As there, mode "distance" gives one neighbour more than `n_neighbors`, since a fitted row is its own nearest, and
    "haversine" is in radians. `device` and `n_jobs` are `gpucomp.Index`'s `device` and `threads`.
    """

    n_samples_fit_: int
    _fit_X: Array
    _index: Index

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        metric: str = "euclidean",
        device: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.metric = metric
        self.device = device
        self.n_jobs = n_jobs

    def fit(self, X: Array, y: object = None) -> "KNeighborsTransformer":
        """Prepares the rows that will be the neighbours. `y` is ignored."""
        if not isinstance(self.n_neighbors, numbers.Integral) or self.n_neighbors < 1:
            raise InputError(f"n_neighbors is {self.n_neighbors!r}; give a whole number from 1")
        for name, value, words in (("mode", self.mode, MODES), ("metric", self.metric, METRICS)):
            if value not in words:
                raise InputError(f"{name} is {value!r}; give one of {', '.join(words)}")
        self._fit_X = validate_data(self, X)
        self._index = self._make_index()
        self.n_samples_fit_ = self._n_features_out = len(self._fit_X)
        self.effective_metric_ = self.metric
        return self

    def kneighbors(self, X: Array, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and the indices of each row's nearest fitted rows."""
        check_is_fitted(self)
        rows, k = validate_data(self, X, reset=False), n_neighbors or self.n_neighbors
        if k > self.n_samples_fit_:
            raise InputError(f"{k} neighbours are wanted, but n_samples = {self.n_samples_fit_} were fitted")
        distances, indices = self._index.knn(rows, k)
        return (distances, indices) if return_distance else indices

    def transform(self, X: Array) -> Any:
        """A CSR matrix of shape (rows, fitted rows), whose rows are in the order of their distances."""
        has_distances = self.mode == "distance"
        distances, indices = self.kneighbors(X, self.n_neighbors + has_distances)
        values = distances.ravel() if has_distances else np.ones(indices.size)
        starts = np.arange(0, indices.size + 1, indices.shape[1])
        return csr_matrix((values, indices.ravel(), starts), shape=(len(indices), self.n_samples_fit_))

    def _make_index(self) -> Index:
        threads = self.n_jobs if self.n_jobs and self.n_jobs > 0 else None
        return Index(self._fit_X, self.metric, radians=self.metric == "haversine", device=self.device, threads=threads)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_index"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_fit_X" in state:
            self._index = self._make_index()
