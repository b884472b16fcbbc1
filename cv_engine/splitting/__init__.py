"""Which rows each split trains on: purging, the splitters, and audits of anyone's splits."""

from cv_engine.splitting.audits import Audit, audit, audit_splits
from cv_engine.splitting.purging import purged_train
from cv_engine.splitting.split_tables import split_table
from cv_engine.splitting.splitters import CombinatorialPurgedCV, PurgedKFold, WalkForward

__all__ = [
    "Audit",
    "CombinatorialPurgedCV",
    "PurgedKFold",
    "WalkForward",
    "audit",
    "audit_splits",
    "purged_train",
    "split_table",
]
