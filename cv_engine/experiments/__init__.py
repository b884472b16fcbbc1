"""The lessons' seeded experiments. Each function is one draw, and `repeat` makes many, whose mean shows the effect."""

from cv_engine.experiments import embargo, future, ladder, shortcuts, walkthroughs
from cv_engine.experiments.repeating import repeat

__all__ = ["embargo", "future", "ladder", "repeat", "shortcuts", "walkthroughs"]
