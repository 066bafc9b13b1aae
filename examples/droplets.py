"""Track droplets through the frames of a periodic simulation box.

Three droplets drift through a vapour and across the walls. One evaporates after frame 9,
and a new one condenses in frame 15. Each frame lists its particles in a new order.
"""

import numpy as np

import manifoldc as mc

BOX = 40.0
rng = np.random.default_rng(0)
start = np.array([[5.0, 5, 5], [30, 20, 10], [15, 32, 30], [35, 5, 25]])
velocity = np.array([[-0.8, 0, 0], [0.9, 0.1, 0], [0, 0.5, 0.4], [0, 0, 0]])
particles = np.array([500, 350, 250, 300])

tracker = mc.Tracker(mc.GHCPC(box=BOX, assign_noise=False))
for step in range(20):
    droplet = np.repeat(np.arange(4), particles * [True, True, step < 10, step >= 15])
    liquid = (start + step * velocity)[droplet] + rng.normal(0, 1, (len(droplet), 3))
    frame = rng.permutation(np.vstack([liquid, rng.uniform(0, BOX, (80, 3))])) % BOX

    ids = tracker.update(frame)
    if step % 5 == 0:
        found, sizes = np.unique(ids[ids >= 0], return_counts=True)
        print(f"frame {step:2}: ids {found.tolist()} hold {sizes.tolist()} particles")
