"""From a model and its rows to positions: matching the rows, copying the model, fitting it, sizing."""
