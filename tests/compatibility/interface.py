"""The names that a build offers to programs, as sets of one-line facts that must stay true."""
import re

import yaml

from harness.support import BUILD, run


def help_of(*command):
    return run(BUILD / command[0], *command[1:], "--help").stdout


def flags():
    commands = [("warmwire", name) for name in re.findall(r"(?m)^  (\w+)  ", help_of("warmwire"))]
    return {f"{' '.join(command)} --{name}{' VALUE' if value else ''}"
            for command in (("warmwired",), *commands)
            for name, value in re.findall(r"(?m)^  --([\w-]+)( \S)?", help_of(*command))}


def reference_rows(kinds):
    """Yields the rows under those headings, as the program's own tables have them."""
    parts = re.split(r"(?m)^## (.*)$", run(BUILD / "reference").stdout)[1:]
    for heading, body in zip(parts[::2], parts[1::2]):
        for start, kind in kinds.items():
            if heading.startswith(start):
                for row in re.findall(r"(?m)^\| (`.*) \|$", body):
                    yield kind, *(field.strip(" `") for field in row.split("|"))


def keys():
    """With each default that is a value and no sentence, and each word that a setting takes."""
    kinds = {f"Keys of `[{name}": f"[{name}]" for name in ("daemon", "fleet", "path", "sweep")}
    facts = {f"{kind} {name}" for kind, name, *_ in reference_rows({"Presets": "preset"})}
    for kind, name, default, *rest in reference_rows(
            {**kinds, "Settings": "setting", "Fields of a sweep request": "request"}):
        facts.add(f"{kind} {name}")
        if re.fullmatch(r"\S+", default):
            facts.add(f"{kind} {name} is by default {default}")
        if kind == "setting":
            facts |= {f"setting {name} takes {word}" for word in rest[0].split(", ")
                      if " " not in word}
    return facts


def result_flags():
    return {f"{name}: {status}" for _, name, status, _ in reference_rows({"Flags": "flag"})}


def metrics():
    facts = set()
    for _, name, detail, *_ in reference_rows({"Metrics": "metric"}):
        kind, *labels = detail.replace(":", "").split()
        facts |= {f"{name}: {kind}", *(f"{name}{{{each}}}" for each in labels if each != "none")}
    return facts


def rules(source):
    facts = set()
    for file in ("alerts", "records"):
        groups = yaml.safe_load((source / f"etc/prometheus/{file}.yml").read_text())["groups"]
        for rule in (rule for group in groups for rule in group["rules"]):
            name = f"alert {rule['alert']}" if "alert" in rule else f"record {rule['record']}"
            facts |= {name, *(f"{name} {key}={value}"
                              for key, value in rule.get("labels", {}).items())}
    return facts


def leaves(node, where):
    """Of a part of an OpenAPI document, without its sentences and whatever the order of lists."""
    if isinstance(node, dict):
        for key, member in node.items():
            if key not in ("description", "summary", "title") or not isinstance(member, str):
                yield from leaves(member, f"{where} {key}")
    elif isinstance(node, list):
        for item in node:
            if isinstance(item, dict) and "in" in item:
                yield f"{where} {item['name']} in {item['in']}, required {item['required']}"
            else:
                yield from leaves(item, where)
    else:
        yield f"{where} {node}".replace("#/components/schemas/", "")


def routes(api):
    return {fact for route, methods in api["paths"].items() for method, details in methods.items()
            for fact in leaves(details, f"{method.upper()} {route}")}


def schemas(api):
    """An answer may come to guarantee more fields, but a request may not come to need more."""
    described = api["components"]["schemas"]
    return ({fact for name, schema in described.items() for fact in leaves(schema, name)}
            | {f"{name} needs only {sorted(described[name].get('required', []))}"
               for name in ("Request", "PauseRequest", "Job") if name in described})


def declared(source, daemon):
    """By the name of the file that keeps them."""
    api = daemon.get("/api/v1/openapi.json")
    return {"flags": flags(), "keys": keys(), "result-flags": result_flags(), "metrics": metrics(),
            "rules": rules(source), "routes": routes(api), "schemas": schemas(api)}
