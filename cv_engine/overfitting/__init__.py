"""Whether the best of many variants was only the luckiest."""

from cv_engine.overfitting.comparisons import degradation, dominance
from cv_engine.overfitting.no_skill import PBOTest, pbo_test
from cv_engine.overfitting.pbo import CSCVResult, cscv

__all__ = ["CSCVResult", "PBOTest", "cscv", "degradation", "dominance", "pbo_test"]
