"""Finding where C and C++ functions start and end when the preprocessor hides it from a parser."""

import re

_COMMENT_OR_LITERAL = re.compile(
    rb"""(?s)(?P<hide>/\*.*?\*/|//[^\n]*)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
)
# The second of two ways to write one function's head.
_OTHER_BRANCH = re.compile(rb"(?m)^[ \t]*#[ \t]*el(?:se|if)\b(?P<hide>[^{}#]*+)(?=#)")
_DIRECTIVE = re.compile(rb"(?m)^[ \t]*(?P<hide>#(?:.*\\\n)*+.*)")
# From the brace after a head that starts at the margin to a closing one there, with no other
# function's head between them.
_BODY = re.compile(
    rb"(?m)(?:^(?!\w+ *\w*:[^:]|(?:class|namespace) )\w[^;{}]{0,2000}\)[ \t\w]*+\s*+|(?<=;\n))"
    rb"\{[ \t]*$(?P<hide>(?:\n(?![{}]|\w[^\n;:]*+(?<=[,){])$|\w[\w:<>*& ]*::\w+\().*+)*+)\n\}"
)
# The body of a method inside its class: the lines that are indented more than its head.
_INDENTED_BODY = re.compile(
    rb"(?m)^(?P<indent>[ \t]++)(?!class |struct )[\w~].*\)[ \t\w]*+\s*+\{[ \t]*$"
    rb"(?P<hide>(?:\n(?:(?P=indent)[ \t].*+|[ \t]*+$))*+)\n(?P=indent)\}"
)
# A macro between the type and the name, as in `int WINAPI f(`, or around the type: `API(int) f(`.
_CALLING_CONVENTION = re.compile(
    rb"(?m)^(?:(?:static|extern|inline|const) )*+\w+[ *]+"
    rb"(?P<hide>[A-Z_][A-Z_0-9]+)(?=[\s*]+\w+ ?\()"
)
_WRAPPED_TYPE = re.compile(rb"(?m)^(?:static )?[A-Z_][A-Z_0-9]+(?P<hide>\([\w *]+\))(?=\s+\w+ ?\()")
_EXPORTED_CLASS = re.compile(
    rb"(?:class|struct) (?P<hide>[A-Z_][A-Z_0-9]+)(?= +(?!final\b)\w+(?: final)?\s*[:{])"
)
# A line that is one macro, such as `Q_OBJECT` or `BEGIN_NAMESPACE`, after a whole declaration.
_LONE_MACRO = re.compile(
    rb"(?m)[;{}]\s*^[ \t]*(?P<hide>[A-Z][A-Z0-9]*_[A-Z_0-9]+)[ \t]*$(?!\s*\w+\()"
)

_TO_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def without_export_macros(code: bytes) -> bytes:
    """Left in, the macro makes a whole class parse as one function, and without an error."""
    return _hide(code, _EXPORTED_CLASS) if b"class " in code or b"struct " in code else code


def comment_ranges(code: bytes) -> list[tuple[int, int]]:
    """Where the comments are. The grammar takes one in a `#define` for part of the macro."""
    return [found.span() for found in _COMMENT_OR_LITERAL.finditer(code) if found["hide"]]


def outlines_only(code: bytes) -> bytes:
    """`code` with spaces for its comments, directives and functions' bodies. Offsets are kept."""
    code = _hide(code, _COMMENT_OR_LITERAL, _OTHER_BRANCH, _DIRECTIVE, _EXPORTED_CLASS)
    return _hide(code, _CALLING_CONVENTION, _WRAPPED_TYPE, _BODY, _INDENTED_BODY, _LONE_MACRO)


def _hide(code: bytes, *patterns: re.Pattern[bytes]) -> bytes:
    for pattern in patterns:
        hidden = bytearray(code)
        for found in pattern.finditer(code):
            if found["hide"]:
                hidden[slice(*found.span("hide"))] = found["hide"].translate(_TO_SPACES)
        code = bytes(hidden)
    return code
