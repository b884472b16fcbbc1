"""A slow, obvious backtest: refit in each split, then walk through the days with a list of open positions."""

from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.base import clone


def dates_and_assets(index):
    if index.nlevels == 1:
        return list(index), ["only"] * len(index)
    return list(index.get_level_values("date")), list(index.get_level_values("asset"))


def ranked(predictions):
    ranks = predictions.groupby("date").rank()
    centred = ranks - ranks.groupby("date").transform("mean")
    return (centred / centred.abs().groupby("date").transform("sum")).fillna(0)


def stitched(model, X, y, cv, *, predict=None, weights=None):
    """Each path's prediction for each tested row, by refitting. `weights` maps a keyword of `fit` to a Series."""
    y, by_split = y.loc[X.index], []
    for train, test in cv.split(X):
        train = train[y.iloc[train].notna()]
        keywords = {name: values.loc[X.index].iloc[train] for name, values in (weights or {}).items()}
        fitted = clone(model).fit(X.iloc[train], y.iloc[train], **keywords)
        by_split.append(pd.Series(predict(fitted, X.iloc[test]) if predict else fitted.predict(X.iloc[test]), test))
    dates = np.array(dates_and_assets(X.index)[0])
    periods, edges = sorted(set(dates)), cv.plan(cv.timeline(X)).edges[-cv.path_table.shape[1] - 1 :]
    groups = [np.flatnonzero(np.isin(dates, periods[start:stop])) for start, stop in pairwise(edges)]
    paths = [
        pd.concat([by_split[split][rows] for split, rows in zip(splits, groups, strict=True)]).sort_index()
        for splits in cv.path_table
    ]
    table = pd.concat(paths, axis=1)
    return table.set_axis(X.index[table.index])


def replay(positions, returns, *, hold=None, ends=None, book=False, cost_bps=0):
    """The returns of one path's positions, held for `hold` rows or until `ends`."""
    dates, assets = dates_and_assets(positions.index)
    all_dates = sorted(set(dates))
    if isinstance(returns, pd.DataFrame):
        returns = returns.rename_axis(index="date", columns="asset").stack()
    market, known = {}, set(assets)
    for day, asset, value in zip(*dates_and_assets(returns.index), returns, strict=True):
        if asset in known and not np.isnan(value):
            market.setdefault(day, {})[asset] = value

    rebalances = {asset: {day for day, its in zip(dates, assets, strict=True) if its == asset} for asset in set(assets)}
    for day in all_dates if book else ():  # A book is replaced whenever an asset can be traded.
        for asset in market[max(close for close in market if close <= day)]:
            rebalances[asset].add(day)

    def closing(date, asset):
        rows = sorted(rebalances[asset])
        later = [day for day in rows if day > date] + [day for day in all_dates if day > rows[-1]]
        return later[hold - 1] if len(later) >= hold else all_dates[-1]

    last = list(ends.loc[positions.index]) if hold is None else list(map(closing, dates, assets, strict=True))
    trades = list(zip(dates, last, assets, positions, strict=True))
    earned, before = {}, {}
    for day in sorted(day for day in market if all_dates[0] < day <= max(last)):
        open_today = [(asset, size) for opened, closed, asset, size in trades if opened < day <= closed]
        total = present = 0
        for asset, value in market[day].items():
            sizes = [size for its, size in open_today if its == asset]
            holding = sum(sizes) / (hold or len(sizes)) if sizes else 0
            total += holding * value - cost_bps / 1e4 * abs(holding - before.get(asset, 0))
            before[asset] = holding
            present += bool(sizes) or hold is None
        earned[day] = total if book else total / max(present, 1)
    return pd.Series(earned)


def replay_paths(predictions, returns, position=np.sign, **options):
    columns = [pd.Series(position(predictions[path]), predictions.index) for path in predictions]
    return pd.concat([replay(column, returns, **options) for column in columns], axis=1)


def assert_same(paths, expected):
    assert paths.returns.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(paths.returns, expected, rtol=0, atol=1e-13)


class FirstFeature:
    """Predicts its first feature, whatever it was trained on."""

    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.asarray(X)[:, 0]
