"""The node's TOML file. Its keys are the command's flags, checked by the flags' own types, and errors name the line."""

import difflib
import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from velador.errors import InputError
from velador_node.settings import is_video_file

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

LONGEST_BYTES = 100_000


def read_config(path: Path, options: dict[str, click.Option]) -> dict[str, Any]:
    """The file's settings by option name, as they would be typed."""
    if path.stat().st_size > LONGEST_BYTES:
        raise InputError(f"{path} is over {LONGEST_BYTES // 1000} kB, too long for a node's settings. Check the path.")
    try:
        text = path.read_text("utf-8-sig")
        table = tomllib.loads(text)
    except (UnicodeDecodeError, RecursionError):
        raise InputError(f"{path} is not a TOML file in UTF-8. Save it as that.") from None
    except tomllib.TOMLDecodeError as error:
        cause = str(error).replace("end of document", f"line {len(text.splitlines())}")
        raise InputError(f'{path}: {cause}. Write each setting once, as name = "bed1" or ppg-rate = 125.') from None

    settings: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        try:
            if name in settings:
                raise InputError("it is set twice. Remove one.")
            settings[name] = checked(name, value, options, path.parent)
        except (InputError, click.BadParameter) as error:
            raise InputError(f"{path}, line {line_of(key, text)}: {key}: {error}") from None
    return settings


def checked(name: str, value: object, options: dict[str, click.Option], folder: Path) -> object:
    if isinstance(value, dict):
        raise InputError('the file has no tables. Write each setting as its flag is named, as ppg = "/dev/ttyACM0".')
    if name not in options:
        nearest = difflib.get_close_matches(name.lower(), options, n=1)
        hint = f"Did you mean {nearest[0].replace('_', '-')}?" if nearest else "`velador node --help` lists them."
        raise InputError(f"there is no such setting. {hint}")
    option = options[name]
    if option.is_flag != isinstance(value, bool):
        raise InputError("give true or false." if option.is_flag else f"give {option.metavar or option.type.name}.")
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    if isinstance(option.type, click.Path) or (name == "camera" and is_video_file(text)):
        text = str(folder / os.path.expanduser(text))  # noqa: PTH111  (Path's raises on an unknown user)
    option.type.convert(text, option, None)
    return text


def line_of(key: str, text: str) -> int:
    start = re.compile(rf"""\s*\[*\s*["']?{re.escape(key)}["']?\s*[=.\]]""")
    return next((number for number, line in enumerate(text.split("\n"), 1) if start.match(line)), 1)
