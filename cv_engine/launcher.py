"""The `cv-engine` command's entry point. The dashboard sits inside this package in a wheel, beside it in a checkout."""

import importlib
import sys
from pathlib import Path


def main() -> None:
    package = Path(__file__).parent
    sys.path.insert(0, str(package / "dashboard" if (package / "dashboard").is_dir() else package.parent))
    importlib.import_module("pages.command").main(sys.argv[1:])


if __name__ == "__main__":
    main()
