"""Names every kind of event, field and fixed word that an entry or a body can hold.

It runs under release 0.1.0 too, where its output is format_1.txt.
"""

from msgspec import inspect

from dent8.core.body import Body
from dent8.core.entry import Stamp, Verdict
from dent8.core.events import Write


def wire_names(*types):
    """Each name, with the kind of event that it is in, or None."""
    described = inspect.multi_type_info(types or (Write, Stamp, Verdict, Body))
    return {pair for root in described for pair in _names(root, "", None)}


def _names(described, place, kind):
    match described:
        case inspect.StructType():
            kind = described.tag or kind
            if described.tag:
                yield kind, kind
            for field in described.fields:
                place = f"{described.cls.__name__}.{field.name}"
                yield place, kind
                yield from _names(field.type, place, kind)
        case inspect.UnionType():
            for member in described.types:
                yield from _names(member, place, kind)
        case inspect.CollectionType():
            yield from _names(described.item_type, place, kind)
        case inspect.LiteralType():
            yield from ((f"{place}={word}", kind) for word in described.values)
        case inspect.EnumType():
            yield from ((f"{place}={word}", kind) for word in described.cls)


if __name__ == "__main__":
    print("\n".join(sorted({name for name, _ in wire_names()})))
