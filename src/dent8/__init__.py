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
    from dent8.memory.context import Brief
    from dent8.memory.results import Held, Listing, Receipt, Summary, Written
    from dent8.memory.witnessed.prove import verify_proof
    from dent8.project.open import open, temporary
    from dent8.version import __version__ as __version__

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

_MODULE_OF = {
    "Authority": "dent8.core.authority",
    "Brief": "dent8.memory.context",
    "Code": "dent8.core.errors",
    "Evidence": "dent8.core.body",
    "EvidenceKind": "dent8.core.events",
    "Held": "dent8.memory.results",
    "Listing": "dent8.memory.results",
    "Memory": "dent8.memory.api",
    "Provenance": "dent8.core.body",
    "Receipt": "dent8.memory.results",
    "Refused": "dent8.core.errors",
    "Summary": "dent8.memory.results",
    "WritePath": "dent8.core.authority",
    "Written": "dent8.memory.results",
    "__version__": "dent8.version",
    "open": "dent8.project.open",
    "temporary": "dent8.project.open",
    "verify_proof": "dent8.memory.witnessed.prove",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'dent8' has no attribute {name!r}")
        from importlib import import_module

        from dent8.platforms import require_unix

        if name != "__version__":
            require_unix()
        return getattr(import_module(_MODULE_OF[name]), name)
