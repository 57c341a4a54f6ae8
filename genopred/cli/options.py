"""Options that several commands share. Each is declared once, as a flag and a YAML key."""

from typing import Any, get_origin

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

REQUIRED: Any = ...

# Two ways to say one thing: a flag of either kind overrides a file's keys of the other.
ALTERNATIVES = ({"variances"}, {"var_genetic", "var_residual", "var_permanent", "var_random"})


def option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def is_list(field: FieldInfo) -> bool:
    return get_origin(field.annotation) is list


class Common(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    out: str | None = option(
        None,
        "Prefix of the output files, by default the command's name. "
        "With - the main table goes to standard output and no file is written.",
    )
    threads: int | None = option(None, "By default, the CPUs given to this job.", ge=1, le=4096)
    seed: int = option(2024, "Seed of every random choice.", ge=0)

    @model_validator(mode="before")
    @classmethod
    def _split_lists(cls, given: dict[str, Any]) -> dict[str, Any]:
        lists = {name for name, field in cls.model_fields.items() if is_list(field)}
        return {
            name: [item.strip() for item in value.split(",") if item.strip()]
            if name in lists and isinstance(value, str)
            else value
            for name, value in given.items()
        }

    def given(self, *names: str) -> list[str]:
        """The flags of those of `names` that differ from their defaults."""
        fields = type(self).model_fields
        return [flag(name) for name in names if getattr(self, name) != fields[name].default]


class TableOptions(Common):
    missing: list[str] = option([], "Tokens for a missing value, besides NA, . and an empty cell.")
