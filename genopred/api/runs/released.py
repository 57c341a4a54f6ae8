"""Parameter files of release 0.1.0 keep their meaning where a later option changed a default."""

from collections.abc import Container
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

BAYESC_AS_RELEASED = {"prior_means": "half", "permanent": False, "keep_duplicates": True}
_MODELS_AS_RELEASED: dict[str, dict[str, Any]] = {
    "bayesc": {"pi": 0.99} | BAYESC_AS_RELEASED,
    "blup": {"unknown_parents": "base"},
    "ssgblup": {"unknown_parents": "base", "freq": "observed"},
}


@cache
def _defaults(command: str) -> dict[str, str]:
    """Each of the command's options in the release, with its default as a file has it."""
    options = yaml.safe_load((files("genopred.api.runs") / "released.yaml").read_text("utf-8"))
    entries = (entry.partition("=") for entry in options.get(command, "").split())
    return {name: default for name, _, default in entries}


def _lists_every_option(command: str, values: dict[str, Any]) -> bool:
    # Only a file that a command wrote lists even `threads`; any other is not worth the look.
    if "threads" not in values:
        return False
    return bool(released := _defaults(command)) and values.keys() >= released.keys()


def implied_by_release(
    command: str, values: dict[str, Any], options: Container[str]
) -> dict[str, Any]:
    """What release 0.1.0 did without an option for it, if `values` are a file that it wrote."""
    implied: dict[str, Any] = {"keep_duplicates": True, "keep_extremes": ["all"]}
    implied["unknown_parents"] = "base"
    if command != "simulate" or values.get("genotypes"):
        implied |= {"drop_sparse_chips": True, "pass_filters": ["all"], "skip_columns": ["none"]}
    if values.get("groups") == "true":
        implied["group_effects"] = "fixed"
    if values.get("tune") == "means":
        implied["allow_indefinite"] = True
    if "true" in (values.get("maternal"), values.get("maternal_permanent")):
        implied["unknown_dams"] = False
    if command == "predict":
        implied["rescale"] = False
    if command == "bayesc":
        implied |= BAYESC_AS_RELEASED
    if command == "deregress" and values.get("method") == "garrick":
        implied["without_parents"] = True
    if command == "metafounders":
        implied |= {"criterion": "inbreeding", "gamma": "published"}
    if command == "adjust" and values.get("group"):
        implied["as_published"] = True
    implied = {name: value for name, value in implied.items() if name in options}
    return implied if _lists_every_option(command, values) else {}


def chosen_in(command: str, values: dict[str, Any]) -> list[str]:
    """The keys of a parameter file, less those that only record how release 0.1.0 behaved."""
    if not _lists_every_option(command, values):
        return list(values)
    usual = _defaults(command) | implied_by_release(command, values, values)
    return [name for name, v in values.items() if str(v).lower() != str(usual.get(name)).lower()]


def _study_as_released(values: dict[str, Any]) -> dict[str, Any]:
    """A study's record holds only those of its commands' options that the user set."""
    models = dict(values["models"])
    for name, options in models.items():
        models[name] = _MODELS_AS_RELEASED.get(options.get("command", name), {}) | options
    deregress = values["deregress"]
    if any(response.startswith("debv") for response in values["responses"]):
        deregress = {"method": "garrick"} | deregress
        if deregress["method"] == "garrick":
            deregress = {"without_parents": True} | deregress
    adjust = values["adjust"]
    if "adjusted" in values["responses"]:
        adjust = {"as_published": True} | adjust
    return values | {"models": models, "deregress": deregress, "adjust": adjust}


def as_released(command: str, values: dict[str, Any], options: Container[str]) -> dict[str, Any]:
    """The `values` of a parameter file, with what they implied if release 0.1.0 wrote them."""
    values = implied_by_release(command, values, options) | values
    # Later versions record `header` too. A file that was edited out of shape is refused later.
    if command == "study" and "header" not in values and _lists_every_option(command, values):
        with suppress(AttributeError, TypeError, ValueError):
            return _study_as_released(values)
    return values
