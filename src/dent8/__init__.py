"""dent8: a memory firewall for coding agents.

    with dent8.open() as memory:
        memory.remember("The integration tests need Docker")
        print(memory.context())

The guard imports this package before every tool call, so each name loads on first use.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dent8.core.authority import Authority, WritePath
    from dent8.core.body import Evidence, Provenance
    from dent8.core.errors import Code, Refused
    from dent8.core.events import EvidenceKind
    from dent8.memory.api import Memory
    from dent8.memory.brief import Brief
    from dent8.memory.results import Held, Listing, Receipt, Summary, Written
    from dent8.memory.witnessed.prove import verify_proof
    from dent8.project.open import open, temporary

__all__ = [
    "Authority",
    "Brief",
    "Code",
    "Evidence",
    "EvidenceKind",
    "Held",
    "Listing",
    "Memory",
    "Provenance",
    "Receipt",
    "Refused",
    "Summary",
    "WritePath",
    "Written",
    "open",
    "temporary",
    "verify_proof",
]
__version__ = "0.1.0"

_MODULES = (
    "core.errors",
    "core.authority",
    "core.events",
    "core.body",
    "memory.results",
    "memory.brief",
    "memory.api",
    "memory.witnessed.prove",
    "project.open",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module in _MODULES if name in __all__ else ():
            from importlib import import_module

            if found := getattr(import_module(f"dent8.{module}"), name, None):
                return found
        raise AttributeError(f"module 'dent8' has no attribute {name!r}")
