"""The flags that both commands share. They are made from the reader's `OPTIONS` and the settings' `CONTROLS`."""

import argparse
import os
import shlex
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from cv_engine._core.errors import InputError
from cv_engine.reading import OPTIONS, Ambiguity, Option
from cv_engine.study.controls import Control
from cv_engine.study.settings import CONTROLS, Settings
from cv_engine.study.uploads import Upload


def file_parser(*, leave_out: Collection[str] = ()) -> argparse.ArgumentParser:
    """A parent for a command's parser. `leave_out` names the options that the command has flags of its own for."""
    parent = argparse.ArgumentParser(add_help=False)
    parent.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="a file, or one for each variant; a folder or a zip of them"
    )
    group = parent.add_argument_group("reading FILE", "Each is worked out from the file unless you give it.")
    for name, option in OPTIONS.items():
        if name not in leave_out:
            choices = f" One of: {', '.join(option.choices)}." if option.choices and not _is_switch(option) else ""
            about = f"{option.help}{choices}".replace("%", "%%")
            group.add_argument(_flag(name), dest=f"read_{name}", help=about, **_how_to_parse(option))
    return parent


def settings_parser(names: Iterable[str]) -> argparse.ArgumentParser:
    """A parent for a command's parser, with a flag for each of these settings."""
    parent = argparse.ArgumentParser(add_help=False)
    group = parent.add_argument_group("settings")
    for name in names:
        control, usual = CONTROLS[name], getattr(Settings, name)
        default = "from the data" if usual is None or name == "strategy" else usual
        group.add_argument(
            f"--{control.flag}",
            dest=name,
            type=partial(_exactly, control),
            metavar="|".join(control.choices or ["NAME" if control.low is None else "X"]),
            help=f"{control.label} (default: {default})".replace("%", "%%"),
        )
    return parent


def settings_from(given: argparse.Namespace) -> dict[str, Any]:
    """The settings among the parsed flags, by their full names."""
    return {name: value for name in CONTROLS if (value := getattr(given, name, None)) is not None}


def options_from(given: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `read_table` among the parsed flags."""
    values = {name: getattr(given, f"read_{name}", None) for name in OPTIONS}
    return {
        name: dict(value) if OPTIONS[name].takes == "mapping" else value
        for name, value in values.items()
        if value is not None
    }


def upload_from(given: argparse.Namespace) -> Upload | None:
    """The files that a parsed command line names, if any."""
    return Upload.from_paths(given.files, options_from(given)) if given.files else None


def words_for(options: Mapping[str, Any]) -> list[str]:
    """The flags that `options_from` turns into these options."""
    words = []
    for name, value in options.items():
        flag, option = _flag(name), OPTIONS[name]
        if _is_switch(option):
            words.append(flag if value else _flag(f"no_{name}"))
        elif option.takes == "mapping":
            for column, choice in value.items():
                words += _with_values(flag, [f"{column}={choice}"])
        elif option.takes == "names":
            words += _with_values(flag, list(value))
        else:
            words += _with_values(flag, [str(value).removesuffix(".0") if option.takes == "number" else value])
    return words


def question_text(question: Ambiguity) -> str:
    """The question, then each choice with the flag to type."""
    lines = [str(question)]
    for label, value in question.choices.items():
        lines.append(f"  {label}: {' '.join(map(_for_the_shell, words_for({question.option: value})))}")
    if OPTIONS[question.option].takes == "number":
        lines.append(f"Give {_flag(question.option)} the true amount.")
    return "\n".join(lines)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _is_switch(option: Option) -> bool:
    return set(option.choices) == {True, False}


def _with_values(flag: str, values: list[str]) -> list[str]:
    """A value that starts with a dash would pass for a flag, unless an equals sign ties it to its own."""
    if any(value.startswith("-") for value in values):
        return [f"{flag}={value}" for value in values]
    return [flag, *values]


def _for_the_shell(word: str) -> str:
    quoted = shlex.quote(word)
    return f'"{word}"' if os.name == "nt" and quoted != word else quoted


def _how_to_parse(option: Option) -> dict[str, Any]:
    if _is_switch(option):
        return {"action": argparse.BooleanOptionalAction}
    ways: dict[str, dict[str, Any]] = {
        "choice": {"choices": list(option.choices), "metavar": "CHOICE"},
        "number": {"type": float, "metavar": "X"},
        "name": {"metavar": "NAME"},
        "names": {"action": "extend", "nargs": "+", "metavar": "NAME"},
        "mapping": {"action": "append", "type": partial(_name_and_choice, option), "metavar": "NAME=CHOICE"},
    }
    return ways[option.takes]


def _name_and_choice(option: Option, text: str) -> tuple[str, str]:
    """The last equals sign divides them, because a column may be called `fast=10`."""
    name, equals, choice = text.rpartition("=")
    if not equals or choice not in option.choices:
        raise argparse.ArgumentTypeError(f"must be NAME= and one of {', '.join(option.choices)}, not {text!r}")
    return name, choice


def _exactly(control: Control, text: str) -> Any:
    try:
        return control.parse_exactly(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
