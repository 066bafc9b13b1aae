"""Cluster three noisy rings, print a summary, and save a picture.

Usage: python rings.py [picture.png]
"""

import sys
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import manifoldc as mc

rng = np.random.default_rng(0)
radius = np.repeat([1.0, 2.5, 4.0], [1000, 2000, 3000])
angle = rng.uniform(0, 2 * np.pi, len(radius))
rings = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)] + rng.normal(0, 0.1, (len(radius), 2))
X = np.vstack([rings, rng.uniform(-5, 5, (500, 2))])

figure = Figure(figsize=(10, 5), layout="constrained")
for ax, model in zip(figure.subplots(1, 2), (mc.GHCPC(), mc.HCPC()), strict=True):
    start = time.perf_counter()
    model.fit(X)
    milliseconds = 1000 * (time.perf_counter() - start)
    name, sizes = type(model).__name__, np.bincount(model.labels_[~model.noise_mask_])
    print(
        f"{name}: {model.n_clusters_} clusters of {sizes.tolist()} points, and "
        f"{model.noise_mask_.sum()} noise points, in {milliseconds:.1f} ms"
    )
    mc.plot.clusters(model, X, ax=ax)
    ax.set(title=f"{name}: {ax.get_title()}", aspect="equal", xticks=[], yticks=[])

picture = Path(sys.argv[1] if len(sys.argv) > 1 else "rings.png").resolve()
figure.savefig(picture, dpi=90)
print(f"Saved {picture}")
