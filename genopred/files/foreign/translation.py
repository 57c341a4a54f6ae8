"""Another program's parameter file as the options of one of our commands."""

import math
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from genopred.errors import InputError
from genopred.files.parameters import format_yaml
from genopred.files.writer import Columns


@dataclass(frozen=True)
class Entry:
    """A keyword and the words that follow it."""

    path: Path
    line: int
    keyword: str
    words: list[str] = field(default_factory=list)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.line}: {self.keyword} {problem}")

    def unsupported(self, remedy: str = "remove it to go on without") -> InputError:
        value = " ".join([*self.words[:8], "would"])
        return self.error(f"{value} change the result and is not supported; {remedy}")

    def numbers(self, count: int | None = None) -> list[float]:
        words = " ".join(self.words).replace(",", " ").split()
        try:
            numbers = [float(word.lower().replace("d", "e")) for word in words]
        except ValueError:
            numbers = [math.nan]
        if not all(map(math.isfinite, numbers)) or count not in (None, len(numbers)):
            wanted = "a number" if count == 1 else f"{count or 'only'} numbers"
            raise self.error(f"takes {wanted}, not '{' '.join(self.words)}'")
        return numbers

    def integers(self, count: int | None = None) -> list[int]:
        numbers = self.numbers(count)
        if any(number % 1 or number < 0 for number in numbers):
            raise self.error(f"takes whole numbers from 0, not '{' '.join(self.words)}'")
        return [int(number) for number in numbers]

    def file(self) -> Path:
        """These programs are run in the folder of their parameter file: look there first."""
        if len(self.words) != 1:
            raise self.error(f"takes one file name, not '{' '.join(self.words)}'")
        name = Path(self.words[0].strip("'\""))
        beside = self.path.parent / name
        return name if name.exists() and not beside.exists() else beside


@dataclass
class Translation:
    command: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # where each value comes from
    notes: list[str] = field(default_factory=list)  # where results may differ
    tables: dict[str, tuple[str, Columns]] = field(default_factory=dict)  # option: suffix, content

    def set(self, key: str, value: Any, origin: str) -> None:
        if value != []:
            self.values[key], self.origins[key] = value, origin

    def attach(self, key: str, suffix: str, table: Columns, origin: str) -> None:
        """An option whose value is a table, which is written beside the YAML."""
        self.set(key, suffix, origin)
        self.tables[key] = suffix, table

    def as_yaml(self, source: Path, name: str) -> str:
        def comment(text: str) -> str:
            return "".join(f"# {line}\n" for line in textwrap.wrap(text, 98))

        text = comment(f"Run: genopred {self.command} {name}") + comment(f"From {source.name}.")
        text += "".join(comment(f"Note: {note}.") for note in self.notes)
        for key, value in self.values.items():
            text += "\n" + comment(self.origins[key]) + format_yaml({key: value})
        return text
