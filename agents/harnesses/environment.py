"""The environment in which an agent's program is started."""

import os

from agents.harnesses.models import Harness
from agents.processes.environment import inherited_environment
from agents.toolchains.programs import active_environments


def harness_environment(harness: Harness) -> dict[str, str]:
    """Return an agent's variables. One that was found off the PATH gets its folder added last."""
    env = inherited_environment() | harness.env
    folders = [*env["PATH"].split(os.pathsep), os.path.dirname(harness.program or "")]
    is_active = any(folders[-1].startswith(f"{each}/") for each in active_environments(os.environ))
    is_named = os.sep in harness.command
    return env if is_active or is_named else env | {"PATH": os.pathsep.join(dict.fromkeys(filter(None, folders)))}
