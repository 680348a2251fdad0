"""Prints the public items of the Python SDK in the given folder: `__all__`, and the types that those name."""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path


def is_public(name: str) -> bool:
    return not name.startswith("_") or name == "__init__"


def decorators(node: ast.FunctionDef | ast.ClassDef) -> str:
    return "".join(f"@{ast.unparse(decorator)} " for decorator in node.decorator_list)


def lines(node: ast.stmt, owner: str = "") -> Iterator[str]:
    if isinstance(node, ast.FunctionDef):
        returns = ast.unparse(node.returns) if node.returns else "Any"
        yield f"{decorators(node)}def {owner}{node.name}({ast.unparse(node.args)}) -> {returns}"
    elif isinstance(node, ast.ClassDef):
        bases = ", ".join(ast.unparse(base) for base in [*node.bases, *node.keywords])
        fields = [member for member in node.body if isinstance(member, ast.AnnAssign)]
        needed = [ast.unparse(field.target) for field in fields if not field.value and "total=False" not in bases]
        needed = [name for name in needed if is_public(name) or name == "_"]
        yield f"{decorators(node)}class {node.name}({bases}) needs [{', '.join(needed)}]"
        for place, field in enumerate(fields):
            if is_public(ast.unparse(field.target)):
                # The fields of dataclasses and named tuples are arguments too, so their order counts.
                is_ordered = node.decorator_list or "NamedTuple" in bases
                yield f"{node.name}.{ast.unparse(field)}" + (f" at {place}" if is_ordered else "")
        for member in node.body:
            # Only the SDK makes these.
            is_internal = node.name in ("Plan", "Snapshot") and getattr(member, "name", "") == "__init__"
            if isinstance(member, ast.FunctionDef) and is_public(member.name) and not is_internal:
                yield from lines(member, f"{node.name}.")
    else:
        yield ast.unparse(node)


declared: dict[str, list[ast.stmt]] = {}
for file in sorted(Path(sys.argv[1], "trimtab").glob("*.py")):
    for node in ast.parse(file.read_text()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            declared.setdefault(node.name, []).append(node)
        elif isinstance(node, ast.Assign):
            declared.setdefault(ast.unparse(node.targets[0]), []).append(node)

exported = ast.literal_eval(declared["__all__"][0].value)
print(*(f"export {name}" for name in exported), sep="\n")
names = list(exported)
for name in names:
    for line in (line for node in declared[name] for line in lines(node)):
        print(line)
        names += [word for word in re.findall(r"\b_?[A-Z]\w+", line) if word in declared and word not in names]
