"""The benchmarks' command line, and their tables in Markdown."""

import argparse
from collections.abc import Callable
from pathlib import Path


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    texts = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:#.3g}".rstrip(".") + f" {unit}"


def main(description: str | None, *parts: Callable[[Path], None]) -> None:
    """Run the parts that the command line names, or all of them."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder with suite/ and real/")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(by_name):
        parser.error(f"no part is called {unknown.pop()}")
    for name in arguments.parts or by_name:
        by_name[name](arguments.data)
