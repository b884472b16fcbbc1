"""Which rows each split trains on: purging, the splitters, and audits of anyone's splits."""

from cv_engine.splitting.purging import audit, purged_train
from cv_engine.splitting.split_tables import split_table
from cv_engine.splitting.splitters import CombinatorialPurgedCV, PurgedKFold, WalkForward

__all__ = ["CombinatorialPurgedCV", "PurgedKFold", "WalkForward", "audit", "purged_train", "split_table"]
