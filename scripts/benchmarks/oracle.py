"""Judges neighbour lists by a float64 comparison of sampled OBS rows with all of REF. No code is gpucomp's."""

import importlib
from bisect import bisect_left
from typing import Any

import numpy as np

from .workloads import Array, Workload, as_points, on_host

EARTH_KM = 6371.0088
TOLERANCE = 1e-9  # rounding may order keys this close either way
SPARE = 16  # shortlisted rows beyond k, for the rounding of the product
PART_VALUES = 2**27


class Oracle:
    def __init__(self, workload: Workload, obs: Array, ref: Array, gpu: bool) -> None:
        affordable = (2e10 if gpu else 1e9) / len(ref)
        self.rows = np.random.default_rng(0).choice(len(obs), int(min(max(affordable, 16), 1000)), replace=False)
        self.metric = workload.metric
        self.ref = ref
        self.queries = self.widen(obs[self.rows])
        shortlist = self.shortlist(importlib.import_module("cupy") if gpu else np, workload.k + SPARE)
        self.best = np.sort(self.keys_of(shortlist))[:, : workload.k]

    def widen(self, rows: Array, xp: Any = np) -> Array:
        return as_points(xp.asarray(rows).astype("f8"), self.metric, xp)

    def keys_of(self, ids: Array) -> Array:
        found = self.widen(self.ref[ids.ravel()]).reshape(*ids.shape, -1)
        return ((found - self.queries[:, None]) ** 2).sum(2)

    def shortlist(self, xp: Any, size: int) -> Array:
        """Each query's best rows by a float64 matrix product, through parts of REF that grow."""
        count, queries = len(self.queries), xp.asarray(self.queries)
        scores, ids = np.full((count, size), np.inf), np.zeros((count, size), np.int64)
        longest, first = PART_VALUES // max(count, self.ref.shape[1]), 0
        while first < len(self.ref):
            part = self.widen(self.ref[first : first + min(max(first, size), longest)], xp)
            fresh = (part * part).sum(1) - 2 * queries @ part.T
            better = fresh < xp.asarray(scores[:, -1:])
            rows, places = (on_host(axis) for axis in xp.nonzero(better))
            all_rows = np.concatenate([np.arange(count).repeat(size), rows])
            all_scores = np.concatenate([scores.ravel(), on_host(fresh[better])])
            order = np.lexsort((all_scores, all_rows))
            kept = order[np.searchsorted(all_rows[order], np.arange(count))[:, None] + np.arange(size)]
            scores, ids = all_scores[kept], np.concatenate([ids.ravel(), first + places])[kept]
            first += len(part)
        return ids

    def wrong_share(self, ids: Array) -> float:
        """`ids` holds the lists of `self.rows`."""
        keys = self.keys_of(ids)
        repeats = (np.diff(np.sort(ids), axis=1) == 0).any(1)
        return float(np.mean(repeats | (abs(keys - self.best) > TOLERANCE * self.best).any(1)))

    def distances_agree(self, distances: Array) -> bool:
        chords = np.sqrt(self.best)
        wanted = 2 * EARTH_KM * np.arcsin(chords / 2) if self.metric == "haversine" else chords
        return bool(np.allclose(distances, wanted, rtol=TOLERANCE, atol=0))

    def pairs_agree(self, pairs: Array, radius: float) -> bool:
        """Each sampled row has its nearest rows within the radius, in order of ref."""
        starts, ends = (np.array([bisect_left(pairs["obs"], row + step) for row in self.rows]) for step in (0, 1))
        for query, best, start, end in zip(self.queries, self.best, starts, ends, strict=True):
            own = pairs[start:end]
            keys = ((self.widen(self.ref[own["ref"]]) - query) ** 2).sum(1)
            wanted, nearest = best[best <= radius**2], np.sort(keys)[: len(best)]
            sound = (np.diff(own["ref"]) > 0).all() and np.allclose(own["distance"] ** 2, keys, rtol=TOLERANCE, atol=0)
            if not sound or len(nearest) != len(wanted) or not np.allclose(nearest, wanted, rtol=TOLERANCE, atol=0):
                return False
        return True
