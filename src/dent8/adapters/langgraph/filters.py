"""LangGraph's filters on values, and its conditions on namespaces."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from langgraph.store.base import ListNamespacesOp, MatchCondition

from dent8.adapters.langgraph.names import Namespace

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def passes(value: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(_matches(_field(value, name), part) for name, part in wanted.items())


def _field(value: Any, name: str) -> Any:
    """A dotted name reaches into nested values, as it does in LangGraph's SQLite store."""
    for step in [name] if name in value else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict):
        if any(name.startswith("$") for name in wanted):
            return all(_compares(value, name, operand) for name, operand in wanted.items())
        return isinstance(value, dict) and passes(value, wanted)
    if isinstance(wanted, list | tuple):
        same_length = isinstance(value, list) and len(value) == len(wanted)
        return same_length and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, operand: Any) -> bool:
    if name in _EQUALITIES:
        return bool(_EQUALITIES[name](value, operand))
    if name not in _ORDERS:
        raise ValueError(f"Unsupported operator: {name}")
    if isinstance(value, str) and isinstance(operand, str):
        return bool(_ORDERS[name](value, operand))
    try:
        return bool(_ORDERS[name](float(value), float(operand)))
    except (TypeError, ValueError, OverflowError):
        # One odd note must not break every search of its namespace.
        return False


def listed(namespaces: Iterable[Namespace], op: ListNamespacesOp) -> list[Namespace]:
    conditions = op.match_conditions or ()
    kept = (found for found in namespaces if all(_meets(found, one) for one in conditions))
    return sorted({found[: op.max_depth] for found in kept})[op.offset : op.offset + op.limit]


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    spare = len(namespace) - len(condition.path)
    part = namespace[spare:] if condition.match_type == "suffix" else namespace
    pairs = zip(part, condition.path, strict=False)
    return spare >= 0 and all(wanted in ("*", label) for label, wanted in pairs)
