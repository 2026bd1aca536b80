"""The type of JSON that comes from outside: from an agent, a service, a user's file or our own API.

Its shape is the sender's, so it is not checked statically. Data whose shape is ours gets a dataclass or a TypedDict.
"""

from typing import Any, TypeAlias

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Json]
