"""The small wrong edits that the mutation run makes, one at a time, inside function bodies."""

import ast
import copy
from collections import namedtuple

# `place` is the node's number in a walk of the module; `function` the line of its outermost def.
Mutation = namedtuple("Mutation", "path line place variant function before after")

SWAPS = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.FloorDiv,),
    ast.FloorDiv: (ast.Mult,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
}
OPPOSITES = {"min": "max", "max": "min", "any": "all", "all": "any"}


def _with(node, **fields):
    changed = copy.copy(node)
    changed.__dict__.update(fields)
    return changed


def variants(node):
    match node:
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                for other in SWAPS[type(op)]:
                    yield _with(node, ops=[*ops[:at], other(), *ops[at + 1 :]])
        case ast.BoolOp(op=op) | ast.BinOp(op=op) | ast.AugAssign(op=op):
            yield from (_with(node, op=other()) for other in SWAPS.get(type(op), ()))
        case ast.UnaryOp(op=ast.Not()):
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Name(id=name, ctx=ast.Load()) if name in OPPOSITES:
            yield _with(node, id=OPPOSITES[name])
        case ast.If(test=test) | ast.IfExp(test=test):
            yield _with(node, test=ast.BoolOp(ast.And(), [test, ast.Constant(False)]))
        case ast.Expr(value=ast.Call()) | ast.Raise():
            yield ast.Pass()


def _functions(tree):
    for node in tree.body:
        members = node.body if isinstance(node, ast.ClassDef) else [node]
        yield from (member for member in members if isinstance(member, ast.FunctionDef))


def mutations(path):
    """What is only the wording of a message, or an annotation, is left alone."""
    tree = ast.parse(path.read_text())
    places = {node: place for place, node in enumerate(ast.walk(tree))}
    for function in _functions(tree):
        first = min(node.lineno for node in (function, *function.decorator_list))
        nodes = [node for statement in function.body for node in ast.walk(statement)]
        quiet = (n for n in nodes if isinstance(n, ast.JoinedStr | ast.AnnAssign))
        spared = {inner for n in quiet for inner in ast.walk(getattr(n, "annotation", n))}
        for node in (node for node in nodes if node not in spared):
            for number, variant in enumerate(variants(node)):
                shown = (ast.unparse(one).partition("\n")[0] for one in (node, variant))
                yield Mutation(path, node.lineno, places[node], number, first, *shown)


def mutated_code(mutation):
    """The code of the function that holds a mutation, with the mutation in it."""
    tree = ast.parse(mutation.path.read_text())
    target = list(ast.walk(tree))[mutation.place]

    class Edit(ast.NodeTransformer):
        def visit(self, node):
            if node is target:
                return ast.copy_location(list(variants(node))[mutation.variant], node)
            return self.generic_visit(node)

    found = [compile(ast.fix_missing_locations(Edit().visit(tree)), str(mutation.path), "exec")]
    for code in found:
        found += (inner for inner in code.co_consts if hasattr(inner, "co_code"))
    return next(code for code in found[1:] if code.co_firstlineno == mutation.function)
