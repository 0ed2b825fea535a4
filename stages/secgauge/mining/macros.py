"""Finding where C and C++ functions start and end when the preprocessor hides it from a parser."""

import re

_COMMENT_OR_LITERAL = re.compile(
    rb"""(?s)(?P<hide>/\*.*?\*/|//[^\n]*)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
)
# The second of two ways to write one function's head.
_OTHER_BRANCH = re.compile(rb"(?m)^[ \t]*#[ \t]*el(?:se|if)\b(?P<hide>[^{}#]*+)(?=#)")
_DIRECTIVE = re.compile(rb"(?m)^[ \t]*(?P<hide>#(?:.*\\\n)*+.*)")
# From an opening brace after the parameters to a closing one at the margin, with no other
# function's head between them.
_BODY = re.compile(
    rb"(?m)(?:^(?![ \t]*(?:class|struct|namespace)\b).*\)[ \t\w]*\s*|(?<=;\n))\{[ \t]*$"
    rb"(?P<hide>(?:\n(?![{}]|\w[^\n;:]*+(?<=[,){])$|\w[\w:<>*& ]*::\w+\().*+)*+)\n\}"
)
# A macro between the type and the name, as in `int WINAPI f(`, or around the type: `API(int) f(`.
_CALLING_CONVENTION = re.compile(
    rb"(?m)^(?:(?:static|extern|inline|const) )*+\w+[ *]+(?P<hide>[A-Z_][A-Z_0-9]+)(?=[\s*]+\w+ ?\()"
)
_WRAPPED_TYPE = re.compile(rb"(?m)^(?:static )?[A-Z_][A-Z_0-9]+(?P<hide>\([\w *]+\))(?=\s+\w+ ?\()")

_TO_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def outlines_only(code: bytes) -> bytes:
    """`code` with spaces for its comments, directives and functions' bodies. Offsets are kept."""
    for pattern in (
        _COMMENT_OR_LITERAL,
        _OTHER_BRANCH,
        _DIRECTIVE,
        _CALLING_CONVENTION,
        _WRAPPED_TYPE,
        _BODY,
    ):
        hidden = bytearray(code)
        for found in pattern.finditer(code):
            if found["hide"]:
                hidden[slice(*found.span("hide"))] = found["hide"].translate(_TO_SPACES)
        code = bytes(hidden)
    return code
