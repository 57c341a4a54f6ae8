"""YAML parameter files, and the YAML that a run writes about itself."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from genopred.errors import InputError
from genopred.files.inputs import read_text


class _TextLoader(yaml.SafeLoader):
    """Leaves every value but null as text: YAML would make `no` false and `007` seven."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def parse_parameters(text: str, path: Path) -> dict[str, Any]:
    try:
        # YAML forbids a tab after `key:`, which is where people type one.
        values = yaml.load(text.expandtabs(2), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}; write 'key: value' lines") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{path}: not a YAML parameter file ({error})") from error
    if not isinstance(values, dict | None):
        raise InputError(f"{path}: a parameter file holds 'key: value' lines")
    return {str(key): value for key, value in (values or {}).items()}


def read_parameters(path: Path) -> dict[str, Any]:
    return parse_parameters(read_text(path), path)


class _PlainDumper(yaml.SafeDumper):
    """Writes numpy values and paths as ordinary YAML."""

    def represent_data(self, data: Any) -> yaml.Node:
        if hasattr(data, "tolist"):
            data = data.tolist()
        return super().represent_data(str(data) if isinstance(data, Path) else data)

    def represent_list(self, data: Any) -> yaml.SequenceNode:
        flat = not any(isinstance(item, dict | list) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=flat)

    def ignore_aliases(self, _data: Any) -> bool:
        return True


_PlainDumper.add_representer(list, _PlainDumper.represent_list)


def format_yaml(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_PlainDumper, sort_keys=False, allow_unicode=True, width=100)
