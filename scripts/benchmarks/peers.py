"""Other tools' searches. As a program, a peer's whole job: python -m benchmarks.peers NAME METRIC K OBS REF OUT."""

import importlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .workloads import Array, as_points, on_host

Found = tuple[Array, Array]  # distances and ids

# JAX would take most of the card at its first array, and leave the other tools none.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def by_cupy(cupy: Any, obs: Array, ref: Array, k: int) -> Found:
    found: Found = importlib.import_module("cupyx.scipy.spatial").KDTree(ref).query(obs, k=k)
    cupy.cuda.Device().synchronize()
    return found


def by_scipy(spatial: Any, obs: Array, ref: Array, k: int) -> Found:
    found: Found = spatial.KDTree(ref).query(obs, k=k, workers=-1)
    return found


def by_pykdtree(kdtree: Any, obs: Array, ref: Array, k: int) -> Found:
    found: Found = kdtree.KDTree(ref).query(obs.astype(ref.dtype, copy=False), k=k)
    return found


def by_jztree(knn: Any, obs: Array, ref: Array, k: int) -> Found:
    found: Found = importlib.import_module("jax").block_until_ready(knn.knn.jit(ref, k, part_query=obs))
    return found


def by_torch(torch: Any, obs: Array, ref: Array, k: int) -> Found:
    norms = (ref * ref).sum(1)
    parts = [torch.addmm(norms, part, ref.T, alpha=-2).topk(k, largest=False) for part in obs.split(2**30 // len(ref))]
    found = torch.cat([part.values for part in parts]), torch.cat([part.indices for part in parts])
    torch.cuda.synchronize()
    return found


def by_flashlib(flashlib: Any, obs: Array, ref: Array, k: int) -> Found:
    found: Found = flashlib.flash_knn(obs.half(), ref.half(), k)
    importlib.import_module("torch").cuda.synchronize()
    return found


def by_faiss(faiss: Any, obs: Array, ref: Array, k: int) -> Found:
    gpu = faiss.get_num_gpus() > 0
    found: Found = faiss.knn_gpu(faiss.StandardGpuResources(), obs, ref, k) if gpu else faiss.knn(obs, ref, k)
    return found


@dataclass(frozen=True)
class Peer:
    title: str
    module: str
    arrays: str  # the library that holds its data
    is_tree: bool
    search: Callable[[Any, Array, Array, int], Found]
    compiles: bool = False  # in its first call

    def installed(self) -> bool:
        try:
            importlib.import_module(self.module)
        except ImportError:
            return False
        return True

    def place(self, rows: Array) -> Array:
        xp = importlib.import_module(self.arrays)
        return xp.asarray(np.array(rows), **({"device": "cuda"} if self.arrays == "torch" else {}))

    def run(self, obs: Array, ref: Array, metric: str, k: int) -> Found:
        xp = importlib.import_module(self.arrays)
        return self.search(
            importlib.import_module(self.module), as_points(obs, metric, xp), as_points(ref, metric, xp), k
        )


PEERS = {
    "cupy": Peer("CuPy KDTree", "cupy", "cupy", True, by_cupy, compiles=True),
    "scipy": Peer("SciPy KDTree", "scipy.spatial", "numpy", True, by_scipy),
    "pykdtree": Peer("pykdtree", "pykdtree.kdtree", "numpy", True, by_pykdtree),
    "jztree": Peer("jz-tree", "jztree.knn", "jax.numpy", True, by_jztree, compiles=True),
    "torch": Peer("PyTorch", "torch", "torch", False, by_torch),
    "flashlib": Peer("FlashLib fp16", "flashlib", "torch", False, by_flashlib, compiles=True),
    "faiss": Peer("FAISS", "faiss", "numpy", False, by_faiss),
}


def run_on_files(name: str, metric: str, k: str, obs: str, ref: str, out: str) -> None:
    peer = PEERS[name]
    distances, ids = peer.run(peer.place(np.load(obs, "r")), peer.place(np.load(ref, "r")), metric, int(k))
    table = np.empty((len(ids), int(k)), [("ref", "<i8"), ("distance", "<f8")])
    table["ref"], table["distance"] = on_host(ids).reshape(table.shape), on_host(distances).reshape(table.shape)
    with open(out, "wb") as file:
        np.save(file, table)
        file.flush()
        os.fsync(file.fileno())


if __name__ == "__main__":
    run_on_files(*sys.argv[1:])
