"""Which backend the settings ask for. The outside ones are slow to import, so only when they are used."""

from agent.config import config
from agent.tools.registry import server_named
from memory.backend_protocol import Backend
from memory.backends.builtin import Builtin


def backend() -> Backend:
    evolve = config().evolve
    if evolve.mode != "auto" or evolve.url or server_named(evolve.app_name):
        return backend_named("evolve")
    return own_backend()


def own_backend() -> Backend:
    """The one that indexes the guidelines in our database, whether or not Evolve holds more."""
    return backend_named(config().features.memory_provider)


def backend_named(name: str) -> Backend:
    if name == "evolve":
        from memory.backends.evolve import Evolve

        return Evolve(own_backend())
    if name == "mem0":
        from memory.backends.mem0 import Mem0

        return Mem0()
    return Builtin()
