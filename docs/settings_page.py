"""Writes the tables of settings.md from the code: `python docs/settings_page.py`.

A key's description is the docstring under its field. It is read from the source here, so the program never pays for it.
"""

import ast
import inspect
import json
import tomllib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args, get_origin

from humwatch.daq.settings import Table
from humwatch.fleet_settings import FleetSettings
from humwatch.pipeline.diagnosis.methods.settings import TrainingSettings
from humwatch.settings import PROFILES, Settings, settings_path
from humwatch.sim.state import State

PAGE = Path(__file__).with_name("settings.md")
MARK = "<!-- docs/settings_page.py writes the rest of this page from the code. Edit the descriptions there. -->\n"
KINDS = {"boolean": "True or false", "integer": "Whole number", "number": "Number", "string": "Text"}
FORMATS = {"path": "Path", "time": "Time of day"}
BOUNDS = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most", "exclusiveMaximum": "below"}

Schema = dict[str, Any]
Keys = tuple[str, ...]


@cache
def docstrings(owner: type) -> dict[str, str]:
    definition = ast.parse(inspect.getsource(owner)).body[0]
    found = {}
    for pair in pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found


def description(table: type[Table], key: str) -> str:
    owner = next(base for base in table.__mro__ if key in inspect.get_annotations(base))
    if text := docstrings(owner).get(key) or table.model_fields[key].description:
        return text
    raise LookupError(f"{owner.__name__}.{key} has no description. Put a docstring under the field.")


def inner_table(annotation: Any) -> type[Table] | None:
    if get_origin(annotation) is None:
        return annotation if isinstance(annotation, type) and issubclass(annotation, Table) else None
    return next(filter(None, map(inner_table, get_args(annotation))), None)


def number(value: float) -> str:
    return f"{value:g}" if value % 1 or abs(value) > 1e10 else f"{value:,.0f}"


def count(schema: Schema, suffix: str) -> str:
    """Such as "2 to 8 ", or nothing if any length will do."""
    least, most = schema.get(f"min{suffix}"), schema.get(f"max{suffix}")
    if most is None:
        return f"{least} or more " if least else ""
    if least == most:
        return f"{most} "
    return f"{least} to {most:,} " if least else f"up to {most:,} "


def allowed(schema: Schema, definitions: Schema) -> str:
    """A value's type and limits in words."""
    if "$ref" in schema:
        return allowed(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return ", or ".join(allowed(choice, definitions) for choice in schema["anyOf"] if choice.get("type") != "null")
    if choices := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{as_toml(choice)}`" for choice in choices)
    if schema["type"] in ("array", "object"):
        whole, size = (
            ("List", count(schema, "Items")) if schema["type"] == "array" else ("Table", count(schema, "Properties"))
        )
        whole += f" of {size}entries" if size else ""
        item = schema.get("items") or schema.get("prefixItems", [None])[0] or schema.get("additionalProperties")
        return f"{whole} ({allowed(item, definitions).lower()})" if isinstance(item, dict) else whole
    kind = FORMATS.get(schema.get("format", ""), KINDS[schema["type"]])
    if "maxLength" in schema:
        return f"{kind} of {count(schema, 'Length')}characters"
    if "minimum" in schema and "maximum" in schema:
        return f"{kind} from {number(schema['minimum'])} to {number(schema['maximum'])}"
    bounds = " and ".join(f"{words} {number(schema[bound])}" for bound, words in BOUNDS.items() if bound in schema)
    return f"{kind}, {bounds}" if bounds else kind


def as_toml(value: Any) -> str:
    match value:
        case dict():
            return "{ " + ", ".join(f"{key} = {as_toml(item)}" for key, item in value.items()) + " }"
        case float() if value.is_integer():
            return str(int(value))
    return json.dumps(value)


def in_profile(profile: str, keys: Keys) -> Any:
    found: Any = tomllib.loads(settings_path(profile).read_text(encoding="utf-8"))
    for key in keys:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def default(table: type[Table], keys: Keys) -> str:
    """With each profile's own value, where that differs."""
    field = table.model_fields[keys[-1]]
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    own = "Required" if field.is_required() else "Not set" if value in (None, "", (), {}) else f"`{as_toml(value)}`"
    others = {profile: in_profile(profile, keys) for profile in PROFILES}
    differing = [
        f"{profile}: `{as_toml(its)}`"
        for profile, its in others.items()
        if its not in (None, value) and not isinstance(its, dict)
    ]
    return "<br>".join([own, *differing])


def key_rows(table: type[Table], keys: Keys = (), prefix: str = "") -> list[str]:
    schema = table.model_json_schema()
    definitions = schema.get("$defs", {})
    return [
        f"| `{prefix}{key}` | {description(table, key)} | {allowed(schema['properties'][key], definitions)} "
        f"| {default(table, (*keys, key))} |"
        for key, field in table.model_fields.items()
        if not inner_table(field.annotation)
    ]


def with_titles(rows: list[str]) -> str:
    return "\n".join(["| Key | Meaning | Values | Default |", "|---|---|---|---|", *rows])


def sections(table: type[Table], keys: Keys, written: dict[type[Table], str]) -> Iterator[str]:
    """The paragraphs for a table's keys and for every table inside it. `written` gathers a link to each."""
    if rows := key_rows(table, keys):
        yield with_titles(rows)
    for key, field in table.model_fields.items():
        if (inner := inner_table(field.annotation)) is None:
            continue
        path, is_list = ".".join((*keys, key)), get_origin(field.annotation) is tuple
        title = f"`[[{path}]]`" if is_list else f"`[{path}]`"
        text = description(table, key)
        if is_list:
            text += f" This is a list of {count(table.model_json_schema()['properties'][key], 'Items')}tables."
        if inner in written:
            yield f"{title}: {text} The keys are those of {written[inner]}."
            continue
        written[inner] = f"[{title}](#{path.replace('.', '')})"
        yield f"{'###' if keys or table is not Settings else '##'} {title}"
        yield text
        yield from sections(inner, (*keys, key), written)


def training_rows() -> Iterator[str]:
    yield from key_rows(TrainingSettings)
    for key, field in TrainingSettings.model_fields.items():
        if inner := inner_table(field.annotation):
            yield f"| **{key}** | {description(TrainingSettings, key)} | | |"
            yield from key_rows(inner, prefix=f"{key}.")


def page() -> str:
    written: dict[type[Table], str] = {}
    paragraphs = [
        PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK.rstrip(),
        "## At the top of the file",
        *sections(Settings, (), written),
        "## The simulator's state",
        "Classes, scenario steps and `humwatch inject NAME=VALUE` change these.",
        with_titles(key_rows(State)),
        "## A fleet file",
        "`humwatch worker --fleet FILE` reads a [file of its own](fleet.md), with these tables.",
        *sections(FleetSettings, (), written),
        "## Training settings",
        "These are not in a file. Give them to `train`, `evaluate` or `study`, as in `--set vmd_mlp.modes=3`.",
        with_titles(list(training_rows())),
    ]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
