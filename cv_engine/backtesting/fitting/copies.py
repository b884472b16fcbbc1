"""Unfitted copies of a user's model: one for each fit, with a candidate's settings, and knowing nothing yet."""

import copy
import difflib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from cv_engine._core.errors import InputError
from cv_engine._core.wording import shorten
from cv_engine.examples.models import BuiltIn, Model

_LONGEST_DESCRIPTION = 200
_LONGEST_LIST_OF_PARTS = 1000
"""A longer list holds data, and is not searched for models."""


def unfitted_copy(model: Any, settings: Mapping[str, Any] | None = None) -> Any:
    """A copy with these settings. Unseeded scikit-learn parts get seed 0, so that runs repeat."""
    if hasattr(model, "__sklearn_clone__"):
        twin = model.__sklearn_clone__()
    else:
        twin = copy.copy(model) if _is_ours(model) else copy.deepcopy(model)
    # A pipeline's step is replaced before that step's own settings are set.
    for name, value in sorted((settings or {}).items(), key=lambda setting: setting[0].count("__")):
        _set(twin, name, unfitted_copy(value) if hasattr(value, "fit") else copy.deepcopy(value))
    if hasattr(twin, "set_params") and hasattr(twin, "get_params"):
        seeds = [name for name, value in twin.get_params().items() if name.endswith("random_state") and value is None]
        if seeds:
            twin.set_params(**dict.fromkeys(seeds, 0))
    return twin


def check_model(model: Model, settings: Mapping[str, Any] | None = None) -> None:
    """Refuse what is no model, a setting that it does not have, and a model whose copies keep what it has learned."""
    if not (hasattr(model, "fit") and hasattr(model, "predict")) or isinstance(model, type):
        raise InputError(f"model must be an instance with fit and predict, not {model!r}.")
    _refuse_frozen(model)  # Before any setting is made, since a frozen model's copy is the model itself.
    for part in _models_in(unfitted_copy(model, settings), set()):
        _refuse_frozen(part)
        if learned := _learned_by(part):
            raise InputError(
                f"This {type(part).__name__} is already fitted (it holds {learned}), and a copy would carry what it "
                "learned into the test rows. Pass a new one that has not been fitted."
            )


def weight_keyword(model: Any) -> str:
    """The keyword by which this model's `fit` hands `sample_weight` to the estimator at its end."""
    sklearn = sys.modules.get("sklearn")
    accepted = inspect.signature(model.fit).parameters
    if "sample_weight" in accepted:
        return "sample_weight"
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        raise InputError(
            f"{type(model).__name__}'s fit takes no sample_weight. Use a model that does, or leave the weights out."
        )
    if sklearn is not None and sklearn.get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if hasattr(model, "steps"):
        name, last_step = model.steps[-1]
        return f"{name}__{weight_keyword(last_step)}"
    for name in "estimator", "regressor":  # A search or a wrapper passes its keywords on.
        if hasattr(inner := getattr(model, name, None), "fit"):
            return weight_keyword(inner)
    return "sample_weight"


def describe(model: Model) -> str:
    """The model on one line, as it prints itself."""
    prints_itself = type(model).__repr__ is not object.__repr__
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(model)) if prints_itself else type(model).__name__
    return shorten(" ".join(text.split()), _LONGEST_DESCRIPTION)


def _set(model: Any, name: str, value: Any) -> None:
    lists_settings = hasattr(model, "get_params") and hasattr(model, "set_params")
    known = list(model.get_params()) if lists_settings else dir(model)
    if name in known or (hasattr(model, "set_params") and not lists_settings):
        if hasattr(model, "set_params"):
            model.set_params(**{name: value})
        else:
            setattr(model, name, value)
        return
    # LightGBM and XGBoost take any name, and ignore those that they do not know.
    alike = "".join(f" Did you mean {other!r}?" for other in difflib.get_close_matches(name, known, n=1))
    raise InputError(
        f"{type(model).__name__} has no setting {name!r}.{alike} Check the grid's keys. To vary an extra keyword, "
        "as LightGBM takes, first give it any value where the model is made."
    )


def _is_ours(model: object) -> bool:
    """Our own models forget everything each time they are fitted."""
    return type(model).__module__ == BuiltIn.__module__


def _refuse_frozen(model: Any) -> None:
    if hasattr(model, "__sklearn_clone__") and model.__sklearn_clone__() is model:
        raise InputError(
            f"A {type(model).__name__} keeps what it has learned, so it may have seen the test rows. Pass the "
            "estimator inside it. If it learned from other data alone, apply it to X before the backtest."
        )


def _models_in(thing: Any, seen: set[int]) -> Iterator[Any]:
    """Everything with a `fit` that this holds, at any depth, itself included."""
    if id(thing) in seen or isinstance(thing, type | ModuleType) or _is_ours(thing):
        return
    seen.add(id(thing))
    parts: Any = ()
    if isinstance(thing, dict | list | tuple):
        parts = thing.values() if isinstance(thing, dict) else thing
        parts = parts if len(parts) <= _LONGEST_LIST_OF_PARTS else ()
    elif inspect.ismethod(thing):  # Such as a fitted model's `transform` inside a FunctionTransformer.
        parts = [thing.__self__]
    elif hasattr(type(thing), "fit") or hasattr(type(thing), "__sklearn_clone__"):
        yield thing
        parts = getattr(thing, "__dict__", {}).values()
    for part in parts:
        yield from _models_in(part, seen)


def _learned_by(model: Any) -> str | None:
    """An attribute that holds something here and nothing in a new model with the same arguments, if there is one.

    scikit-learn's convention ends such names in an underscore. In other models, any data counts too.
    """
    attributes = getattr(model, "__dict__", {})
    suspects = [
        name
        for name, value in attributes.items()
        if (name.endswith("_") or (_is_data(value) and not hasattr(model, "__sklearn_clone__")))
        and not _is_empty(value)
    ]
    if not suspects:
        return None
    arguments = {name: attributes[name] for name in inspect.signature(type(model)).parameters if name in attributes}
    try:
        new = vars(type(model)(**arguments))
    except Exception:  # It cannot be made again from its attributes, which leaves only the convention to go by.
        return next((name for name in suspects if name.endswith("_") and name not in arguments), None)
    return next((name for name in suspects if _is_empty(new.get(name))), None)


def _is_data(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | tuple) and not hasattr(value, "fit")


def _is_empty(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return not value.any()
    if isinstance(value, dict | list | set | int | float):
        return not value
    return value is None
