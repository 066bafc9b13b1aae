"""Find, measure and track argon droplets in a trajectory that MDAnalysis reads.

    python mdanalysis_droplets.py [TOPOLOGY TRAJECTORY]

Without arguments it first writes a short run in a rhombic dodecahedron, GROMACS's usual cell, in
which two droplets meet.
"""

import sys
import warnings

import MDAnalysis
import numpy as np
import pandas as pd

import manifoldc as mc


def write_run(topology: str, trajectory: str) -> None:
    rng = np.random.default_rng(0)
    lattice = 3.6 * (np.indices((11, 11, 11)).reshape(3, -1).T - 5)
    large, small = (lattice[np.linalg.norm(lattice, axis=1) < radius] for radius in (15, 11))
    vapour = rng.uniform([0, 30, 0], [90, 60, 30], (40, 3))
    universe = MDAnalysis.Universe.empty(len(large) + len(small) + len(vapour), trajectory=True)
    universe.add_TopologyAttr("names", ["AR"] * len(universe.atoms))
    universe.dimensions = [90, 90, 90, 60, 60, 90]
    with MDAnalysis.Writer(trajectory, len(universe.atoms)) as writer:
        for step in range(8):
            X = np.vstack([large, small + np.array([44 - 2.5 * step, 0, 0]), vapour])
            universe.atoms.positions = X + rng.normal(0, 0.1, X.shape)
            universe.atoms.wrap()
            universe.trajectory.ts.time = 10.0 * step
            writer.write(universe.atoms)
    with warnings.catch_warnings(action="ignore"):  # about the residues that it lacks
        universe.atoms.write(topology)


files = sys.argv[1:] or ["argon.gro", "argon.xtc"]
if not sys.argv[1:]:
    write_run(*files)

universe = MDAnalysis.Universe(*files, to_guess=())
atoms = universe.select_atoms("name AR")
tracker = mc.Tracker(mc.FriendsOfFriends(5.1, min_cluster_size=20))  # 1.5 sigma, in ångströms
tables = {}
for step in universe.trajectory:
    ids = tracker.update(atoms.positions, box=step.dimensions, particle_ids=atoms.indices)
    tables[step.time] = mc.cluster_properties(atoms.positions, ids, box=step.dimensions).to_frame()
    for event in tracker.events_:
        print(f"{step.time:.0f} ps: {event}")

droplets = pd.concat(tables, names=["time", "id"])
print(droplets[["size", "radius"]].round(1).tail(3))
