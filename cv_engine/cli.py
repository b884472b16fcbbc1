"""The `cv-engine` command: it serves the dashboard, or writes a report."""

import importlib
import sys
from collections.abc import Sequence

from cv_engine._core.errors import InputError
from cv_engine._core.folders import DASHBOARD


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command with these arguments, or with those of the process."""
    words = sys.argv[1:] if arguments is None else arguments
    try:
        if words and words[0] == "report":
            importlib.import_module("cv_engine.report.command").main(words[1:])
        else:
            sys.path.insert(0, str(DASHBOARD))
            importlib.import_module("pages.server.command").main(words)
    except (InputError, OSError) as error:
        sys.exit(f"cv-engine: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
