"""The process that loads one extension, to say what it registers or to call one of its tools.

Its argument is a JSON file with the request, which it replaces with the answer.
"""

import json
import site
import sys
import traceback
from dataclasses import asdict
from importlib import metadata, util
from pathlib import Path
from pkgutil import resolve_name

from agents.workflows.extensions.plugin_api import Call, Function, PluginApi, perform
from tasks.lib.json_types import JsonObject

GROUP = "agentic.extensions"


def entrances(kind: str, location: str) -> list[Function]:
    if kind == "installed":
        folder, _bar, point = location.rpartition("|")
        sys.path.append(folder)
        found = [resolve_name(point)]
    elif kind == "package":
        sys.path.insert(0, location)
        site.addsitedir(location)
        points = [point for each in metadata.distributions(path=[location]) for point in each.entry_points]
        if not (found := [point.load() for point in points if point.group == GROUP]):
            raise LookupError(f"The package has no entry point in the group “{GROUP}”")
    else:
        spec = util.spec_from_file_location("agentic_extension", location)
        assert spec
        assert spec.loader
        sys.modules[spec.name] = module = util.module_from_spec(spec)
        spec.loader.exec_module(module)
        found = [module]
    return [each if callable(each) else each.register for each in found]


def answer(request: JsonObject) -> JsonObject:
    plugin_api = PluginApi()
    for register in entrances(request["kind"], request["location"]):
        register(plugin_api)
    if "tool" in request:
        return perform(plugin_api.functions[request["tool"]], Call(**request["call"]), request["arguments"])
    return {"tools": [asdict(tool) for tool in plugin_api.tools.values()], "workflows": plugin_api.workflows}


def cause_of(error: BaseException) -> str:
    ours = (str(Path(__file__).parent), "<frozen")
    frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(ours)]
    file, line = (frames[-1].filename, frames[-1].lineno) if frames else ("", 0)
    if isinstance(error, SyntaxError):
        file, line = error.filename or file, error.lineno
    words = f"{type(error).__name__}: {getattr(error, 'msg', None) or error}"
    return f"{Path(file).name}, line {line}: {words}" if file else words


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    try:
        reply = json.dumps({"answer": answer(json.loads(exchange.read_text()))})
    except BaseException as failure:  # Also its own call of sys.exit.
        traceback.print_exc()
        reply = json.dumps({"error": cause_of(failure)})
    exchange.write_text(reply)
