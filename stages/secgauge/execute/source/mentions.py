"""What a file's text says that it imports, reads or runs. Nothing here looks at the disk."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

_PATH_FUNCTION = re.compile(
    r"(?i).*(path|open|join|glob|dir|walk|read|load|with_name|files|getenv).*|insert|append"
)
_WRITING_METHODS = {"write_text", "write_bytes", "touch", "mkdir", "unlink"}
_RUNNING_FUNCTION = re.compile(r"run|Popen|call|check_\w+|system|popen|exec[lv]\w*|create_subpro.*")
_COMMENT = re.compile(r"(?m)(^|\s)(#|// ).*$|^\s*(//|/?\*).*$")
_WRITING = re.compile(r"(>>?|\btee( -a)?)[ \t]*[\"']?[\w$./{}-]+|(write|append)File\w*\([^,]*")
_WORD = re.compile(r"[\w.*/@+-]+")
_QUOTED = re.compile(r"""["'`]([^"'`\n]+)["'`]""")
_JOINED = re.compile(r"""(?:__dirname|__dir__|readdir\w*\()[, ]*["']([^"'\n]+)""")


@dataclass
class Mentions:
    paths: set[str] = field(default_factory=set)
    """Text that may name a file, a folder or a glob."""
    words: set[str] = field(default_factory=set)
    """Words of running text, which count only if they name a file that is no documentation."""
    modules: set[str] = field(default_factory=set)
    """Python modules; a relative one starts with its dots."""
    commands: list[str] = field(default_factory=list)


def in_text(text: str) -> Mentions:
    """For a script in any language but Python, a template or a file of settings."""
    text = _WRITING.sub(" ", _COMMENT.sub("", text))
    # In "$HERE/lib.sh", only the end is known.
    text = re.sub(r"(\$\{?\w+\}?|\))[\"']?/", " ./", text)
    words = set(_WORD.findall(text))
    quoted = {it.strip() for it in _QUOTED.findall(text) if "." in it or "/" in it}
    paths = {it for it in words if "/" in it and not it.endswith((".md", ".rst"))}
    return Mentions(quoted | paths | set(_JOINED.findall(text)), words)


def in_python(text: str) -> Mentions:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        # It may be written for a later Python than ours.
        found = in_text(text)
        found.modules.update(re.findall(r"(?m)^\s*(?:from|import)\s+([\w.]+)", text))
        return found
    reader = _PythonReader(tree)
    reader.visit(tree)
    return reader.found


def _called(node: ast.Call) -> str:
    return str(getattr(node.func, "attr", None) or getattr(node.func, "id", ""))


def _text(node: ast.AST) -> str | None:
    """A string's value, with * for whatever is filled in at run time."""
    if isinstance(node, ast.JoinedStr):
        return "".join(_text(part) or "*" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _written_by(node: ast.AST) -> ast.AST | None:
    """The expression for the file that this call writes."""
    if not isinstance(node, ast.Call):
        return None
    arguments = [*node.args, *(it.value for it in node.keywords if it.arg == "mode")]
    modes = [it for it in arguments if re.fullmatch(r"[wax][bt]?", _text(it) or "")]
    receiver: ast.AST | None = getattr(node.func, "value", None)
    if _called(node) == "open" and modes:
        return receiver if modes[0] is arguments[0] else arguments[0]
    return receiver if _called(node) in _WRITING_METHODS else None


class _PythonReader(ast.NodeVisitor):
    """Leaves out docstrings, and the names of files that the code only writes."""

    def __init__(self, tree: ast.AST) -> None:
        self.found = Mentions()
        nodes = list(ast.walk(tree))
        self._written = set(filter(None, map(_written_by, nodes)))
        names = [it for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)]
        self._only_written = {it.id for it in names if it in self._written}
        self._only_written -= {it.id for it in names if it not in self._written}

    def visit(self, node: ast.AST) -> None:
        if node in self._written or (isinstance(node, ast.Expr) and _text(node.value)):
            return
        if (text := _text(node)) is None:
            super().visit(node)
            return
        self.found.words.update(_WORD.findall(text))
        if "." in text or "/" in text:
            self.found.paths.add(text)

    def visit_Import(self, node: ast.Import) -> None:
        self.found.modules.update(alias.name for alias in node.names)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        start = "." * node.level + (f"{node.module}." if node.module else "")
        self.found.modules.update(start + alias.name for alias in node.names)

    def visit_Assign(self, node: ast.Assign) -> None:
        name = getattr(node.targets[0], "id", "")
        if name not in self._only_written:
            if re.search(r"(?i)dir|folder|path|root|rules|prompts", name):
                self._add_path([node.value])
            self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> None:
        if isinstance(node.op, ast.Div):
            self._add_path(list(_operands(node)))
        else:
            self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        name, first = _called(node), node.args[0] if node.args else None
        if first and name in ("import_module", "__import__", "run_module"):
            self.found.modules.add(_text(first) or "*")
        elif first and _RUNNING_FUNCTION.fullmatch(name):
            words = [_text(it) or "python" for it in getattr(first, "elts", [first])]
            self.found.commands.append(" ".join(words))
        elif first and name.endswith("glob") and "__file__" in ast.dump(node.func):
            self.found.paths.add(f"./{'**/' if name == 'rglob' else ''}{_text(first) or '*'}")
        for keyword in node.keywords:
            if keyword.arg == "default":
                self._add_path([keyword.value])
        if _PATH_FUNCTION.fullmatch(name):
            self._add_path(node.args)
            for child in (node.func, *node.keywords):
                self.visit(child)
        else:
            self.generic_visit(node)

    def _add_path(self, parts: list[ast.expr]) -> None:
        """The strings among the parts of a path. A part that is not known ends a run of them."""
        runs: list[list[str]] = [[]]
        for part in parts:
            text = None if part in self._written else _text(part)
            if text is None:
                runs.append([])
                self.visit(part)
            else:
                runs[-1].append(text)
        for run in filter(None, runs):
            self.found.paths.add("/".join(run))
            # The arguments of a call need not be one path.
            self.found.words.update(run)


def _operands(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        yield from _operands(node.left)
        yield node.right
    elif isinstance(node, ast.Call) and _called(node) == "Path":
        yield from node.args
    else:
        yield node
