"""Measure cv-engine against its speed targets, and print the figures as Markdown tables."""

import argparse
import importlib
import os

SECTIONS = {
    "engine": "the engine against phacker, skfolio, scikit-learn and pandas",
    "portfolio": "a ranked long-short book against a plain loop with pandas",
    "width": "each feature at the usual size and at ten times that",
    "browser": "drags, key press to chart and command to chart, against a bare Streamlit page",
    "room": "many users on one server",
    "lesson": "a class that reveals one lesson at once",
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    listing = "; ".join(f"{name}: {what}" for name, what in SECTIONS.items())
    parser.add_argument("sections", nargs="*", metavar="section", help=f"{listing} (default: all)")
    parser.add_argument("--moves", type=int, default=15, help="browser: key presses on each slider (default: 15)")
    parser.add_argument("--starts", type=int, default=5, help="browser: starts of each server (default: 5)")
    parser.add_argument("--users", type=int, default=30, help="room: users at once (default: 30)")
    parser.add_argument("--seconds", type=int, default=180, help="room: how long they stay (default: 180)")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}. Choose from {', '.join(SECTIONS)}.")
    if min(options.moves, options.starts, options.users, options.seconds) < 1:
        parser.error("--moves, --starts, --users and --seconds must be at least 1.")

    # These pin OpenBLAS to an older processor's kernel. It reads them when NumPy loads, so the imports come after.
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":
        os.environ.pop(name, None)
    try:
        from tests.benchmarks.measuring import hardware

        sections = [importlib.import_module(f"tests.benchmarks.{name}") for name in options.sections or SECTIONS]
    except ModuleNotFoundError as error:
        parser.error(f'{error}. Install what the benchmarks need with `pip install ".[bench]"`.')
    print(hardware())
    for section in sections:
        section.run(options)


if __name__ == "__main__":
    main()
