"""From a model or a selection to backtest paths."""
