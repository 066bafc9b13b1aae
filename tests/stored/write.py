"""Add a file of each kind in the present format. One that is already there is left alone."""

import sys
from pathlib import Path

import pandas as pd

import manifoldc as mc
from manifoldc.storage import FORMAT_VERSION

FOLDER = Path(__file__).parent
sys.path.insert(0, str(FOLDER.parent))
from samples import CLUSTERERS, for_three, three_blobs  # noqa: E402

frame = pd.DataFrame(three_blobs()[::3], columns=["x", "y"])
models = [*map(for_three, CLUSTERERS), mc.FriendsOfFriends(5), mc.NPE(), mc.GNPE()]
tracker = mc.Tracker(mc.FriendsOfFriends(5))
tracker.update(frame)
for each in [*(model.fit(frame) for model in models), tracker]:
    path = FOLDER / f"{type(each).__name__}-{FORMAT_VERSION}.npz"
    if not path.exists():
        mc.save(each, path)
