"""Write reference.md from the installed package's docstrings."""

import inspect
import re
from pathlib import Path
from typing import Any

import manifoldc as mc

SECTIONS = {
    "Clusterers": "GHCPC HCPC PHA CSPV FriendsOfFriends",
    "Methods of the clusterers": "GHCPC.fit GHCPC.fit_predict GHCPC.predict GHCPC.cut "
    "GHCPC.set_fit_request",
    "Embeddings": "NPE GNPE",
    "Methods of both embeddings": "GNPE.fit GNPE.transform GNPE.fit_transform "
    "GNPE.get_feature_names_out GNPE.set_output",
    "Stages": "potential potential_matrix edge_weighted_tree knee_noise layers gamma_clusters "
    "minimum_linkage",
    "Graphs": "neighbor_graph shortest_paths geodesic_distances geodesic_neighbors",
    "Simulations": "cluster_properties ClusterProperties ClusterProperties.to_frame "
    "ClusterProperties.to_dict Tracker Tracker.update Event",
    "Storage": "save load",
    "Plots": " ".join(f"plot.{name}" for name in mc.plot.__all__),
    "The C library": "get_include get_library_dir",
}


def entry(name: str) -> str:
    """Return one name's signature and docstring as Markdown."""
    public: Any = mc
    for part in name.split("."):
        public = getattr(public, part)
    parameters = inspect.signature(public).parameters
    bare = [p.replace(annotation=p.empty) for p in parameters.values() if p.name != "self"]
    signature = str(inspect.Signature(bare)).replace("<class 'numpy.float64'>", "float64")
    title = re.sub(r"^(GHCPC|GNPE)\.", "", name)
    summary, *parts = re.split(
        r"\n(\w+)\n-+\n", inspect.cleandoc(public.__doc__).replace("``", "`")
    )
    text = f"### {title}\n\n`{title}{signature}`\n\n{summary}\n"
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        if heading == "Examples":
            text += f"```python\n{body}\n```\n"
        else:
            text += f"**{heading}**\n\n"
            for item in re.split(r"\n(?=\S)", body.strip()):
                first, _, rest = item.partition("\n")
                names, _, kind = first.partition(" : ")
                text += (
                    f"- `{names}`{kind and f' ({kind})'}{rest and ': '}{' '.join(rest.split())}\n"
                )
            text += "\n"
    return text


def reference() -> str:
    """Return the whole page."""
    names = " ".join(SECTIONS.values()).split()
    assert set(mc.__all__) <= set(names), "a public name has no section"
    page = [
        "# Python reference\n\nWritten from the docstrings by `python docs/write_reference.py`.\n"
    ]
    for heading, members in SECTIONS.items():
        page += [f"## {heading}\n", *map(entry, members.split())]
    return "\n".join(page)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
