"""Whether the best of many variants was only the luckiest."""

from cv_engine.overfitting.comparisons import Dominance, degradation, dominance
from cv_engine.overfitting.deflation import Deflation, deflate_best
from cv_engine.overfitting.luck import RealityCheck, reality_check
from cv_engine.overfitting.no_skill import PBOTest, pbo_test
from cv_engine.overfitting.one_curve import Resampled, resample_histories, sharpe_by_group
from cv_engine.overfitting.pbo import CSCVResult, cscv
from cv_engine.overfitting.verdict import Verdict, judge
from cv_engine.sharpe import SharpeEstimate, estimate_sharpe

__all__ = [
    "CSCVResult",
    "Deflation",
    "Dominance",
    "PBOTest",
    "RealityCheck",
    "Resampled",
    "SharpeEstimate",
    "Verdict",
    "cscv",
    "deflate_best",
    "degradation",
    "dominance",
    "estimate_sharpe",
    "judge",
    "pbo_test",
    "reality_check",
    "resample_histories",
    "sharpe_by_group",
]
