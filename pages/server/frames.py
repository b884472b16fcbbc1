"""A panel, made ready for the browser."""

from dataclasses import dataclass, replace

import orjson

from cv_engine.report.export import to_json
from cv_engine.report.panels.panel import Panel
from cv_engine.study.settings import to_url


@dataclass(frozen=True)
class Frame:
    """`json` is what the live component draws. `rest` holds the tables and answers, which Streamlit draws."""

    json: bytes
    rest: Panel

    @classmethod
    def of(cls, panel: Panel) -> "Frame":
        drawn = {
            "numbers": panel.numbers,
            "charts": panel.charts,
            "sentences": [sentence for sentence in panel.sentences if sentence],
            "actions": [{"label": action.label, "sets": to_url(action.settings)} for action in panel.actions],
            "problem": panel.problem,
            "sideBySide": panel.side_by_side,
        }
        return cls(to_json(drawn), replace(panel, charts=()))

    def within(self, **more: object) -> bytes:
        """JSON with this frame under "frame", beside `more`."""
        return orjson.dumps({"frame": orjson.Fragment(self.json), **more})
