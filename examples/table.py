"""From a CSV in mixed units to a stored model: read, scale, cluster, plot, save and predict.

It writes its files, the made-up CSV included, to the current folder.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import manifoldc as mc

rng = np.random.default_rng(0)
states = np.repeat([[20, 101_000], [65, 102_500], [70, 130_000]], [400, 250, 150], axis=0)
readings = rng.normal(states, [3, 1500])
pd.DataFrame(readings, columns=["temperature (°C)", "pressure (Pa)"]).to_csv(
    "pump.csv", index=False
)

table = pd.read_csv("pump.csv")
# Distances need comparable units: unscaled, the pascals would drown the degrees.
scaling = table.agg(["mean", "std"])
model = mc.GHCPC(assign_noise=False).fit((table - scaling.loc["mean"]) / scaling.loc["std"])
print(table.groupby(model.labels_).median().round().drop(-1, errors="ignore"))

figure = Figure(layout="constrained")
mc.plot.clusters(model, table, ax=figure.subplots())
figure.savefig("pump.png")
mc.save(model, "pump.npz")
scaling.to_csv("scaling.csv")

# Later, perhaps on another machine:
model, scaling = mc.load("pump.npz"), pd.read_csv("scaling.csv", index_col=0)
new = pd.DataFrame([[21, 100_500], [69, 131_000], [140, 90_000]], columns=table.columns)
print("New readings:", model.predict((new - scaling.loc["mean"]) / scaling.loc["std"]).tolist())
