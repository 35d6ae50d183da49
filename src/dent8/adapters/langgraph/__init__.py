"""A LangGraph store behind the firewall: `builder.compile(store=Dent8Store())`."""

from dent8.extras import needing

with needing("langgraph"):
    from dent8.adapters.langgraph.labels import LabelledItem, LabelledSearchItem
    from dent8.adapters.langgraph.store import Dent8Store

__all__ = ["Dent8Store", "LabelledItem", "LabelledSearchItem"]
