"""The error that tells a user what to change."""


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the remedy.

    The pages and the command show these messages as advice. Any other exception is a fault in the program.

    Examples
    --------
    >>> import cv_engine as cv
    >>> try:
    ...     cv.PurgedKFold(5, horizon=-1, lookback=0)
    ... except cv.InputError as error:
    ...     print(error)
    horizon must be a whole number of at least 0, not -1.
    """
