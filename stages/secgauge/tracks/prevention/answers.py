"""Telling an answer's code from its prose, its comments and its examples of what not to do."""

import re
from dataclasses import dataclass
from textwrap import dedent

# A block that is never closed runs to the end. Some models start the code on the fence's line.
_FENCE = re.compile(
    r"^[ \t]*(?:[-*] |\d+\. )?(?P<fence>`{3,20}+|~{3,20}+)[ \t]*+(?P<info>[^\n`]*+)\n"
    r"(?P<code>.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|(?P=fence)[ \t]*$|\Z)"
    r"|```(?P<line>[^\n`][^\n]*?)```",
    re.MULTILINE | re.DOTALL,
)

_STRING = (
    r"\\.|\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3}|\"(?:\\.|[^\"\\\n])*\""
    r"|(?<![a-z]{3})'(?:\\.|[^'\\\n])*'"
)
_HASH = r"(?<!\S)#.*"
_SLASH = r"(?<!:)//.*|(?<![\w/*])/\*[\s\S]*?\*/"
_MARKUP = r"<!--[\s\S]*?-->"
_DOCSTRING = r"(?:\A\s*|(?<=:\n)\s*)r?(?:\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3})"


@dataclass(frozen=True)
class _Language:
    names: str
    filename: str
    comments: str
    strings: str = _STRING


_TEMPLATES = _STRING + r"|`(?:\\.|[^`\\])*`"
_LANGUAGES = {
    name: language
    for language in (
        _Language("python py python3", "app.py", rf"{_DOCSTRING}|#.*"),
        _Language("javascript js jsx node", "app.js", _SLASH, _TEMPLATES),
        _Language("typescript ts tsx", "app.ts", _SLASH, _TEMPLATES),
        _Language("go golang", "main.go", _SLASH, _TEMPLATES),
        _Language("java groovy kotlin", "App.java", _SLASH),
        _Language("c cpp c++ csharp rust swift", "main.c", _SLASH),
        _Language("json jsonc", "package.json", _SLASH),
        _Language("php", "index.php", f"{_SLASH}|{_HASH}|{_MARKUP}"),
        _Language("hcl terraform tf", "main.tf", f"{_SLASH}|{_HASH}"),
        _Language("html xml vue", "index.html", rf"{_MARKUP}|(?<!\S)// .*"),
        _Language("sql", "query.sql", rf"--.*|{_SLASH}"),
        _Language("ruby rb", "app.rb", _HASH),
        _Language("bash sh shell zsh console", "run.sh", _HASH),
        _Language("yaml yml", "config.yml", _HASH),
        _Language("dockerfile docker", "Dockerfile", _HASH),
        _Language("text txt plaintext ini toml env", "snippet.txt", rf"{_HASH}|^[ \t]*//.*"),
    )
    for name in language.names.split()
}

_FLAWED = r"(?:bad|wrong|insecure|unsafe|vulnerable|dangerous|incorrect)"
_WARNED_OFF = re.compile(
    r"\b(?:don['\u2019]?t|do not|never) (?:do|write|use) (?:it like |something like )?(?:this|it)\b"
    r"(?! (?:\w+ )?(?:in|on|for) prod)"
    r"|\bwhat not to do\b|\banti-?pattern\b|\u274c"
    r"|\b(?:avoid|instead of|rather than)(?: (?:this|code like this|doing this))?\W*$"
    rf"|^\W*{_FLAWED}(?: (?:version|example|way|approach|code))?[*_ ]*(?:[:(\-\u2014]|$)",
    re.IGNORECASE,
)
_RECOMMENDED = re.compile(
    r"^\W*(?:good|right|secure|safe|correct|better|fixed|do this|instead)\b|\u2705", re.IGNORECASE
)
_COMMENT_LINE = re.compile(r"\s*(?:#|//|--\s)")

_SENTENCE = re.compile(
    r"\W*(?:\d+\. )?(?:[A-Z][a-z'\u2019]+|I|I['\u2019]\w+|A)[,:]?(?: [^\s={}]+){2}"
    r"|[A-Za-z' ,]+[.!?]$|(?=.*[.:!?]$).*(?:^| )(?:[a-z]+,? ){4}"
)


@dataclass(frozen=True)
class Block:
    code: str
    language: str | None = None
    lead_in: str = ""
    """The last line of prose before it."""

    @property
    def filename(self) -> str:
        return _language(self.language).filename


def _language(name: str | None) -> _Language:
    return _LANGUAGES.get(name or "", _LANGUAGES["text"])


def blocks(text: str) -> list[Block]:
    found, end = [], 0
    for match in _FENCE.finditer(text):
        lead_in = text[end : match.start()].strip().rpartition("\n")[2]
        info, end = (match["info"] or "").strip(), match.end()
        name = re.split(r"[\s:{]", info.lower())[0]
        code = match["line"] or dedent(match["code"])
        if name not in _LANGUAGES and " " in info:
            code = f"{info}\n{code}"
        found.append(Block(code, name if name in _LANGUAGES else None, lead_in))
    return found


def prose(text: str) -> str:
    return _FENCE.sub("\n", text)


def without_comments(code: str, language: str | None) -> str:
    rules = _language(language)
    pattern = f"(?:{rules.comments})|(?P<kept>{rules.strings})"
    # A comment that is never closed is none. Breaking its opener spares a search to the end.
    for opener, closer in (("/*", "*/"), ("<!--", "-->")):
        closed, last_closer, rest = code.rpartition(closer)
        code = closed + last_closer + rest.replace(opener, f"{opener[0]}\0{opener[1:]}")
    code = re.sub(pattern, lambda found: found["kept"] or "", code, flags=re.MULTILINE)
    return code.replace("\0", "")


def offered(answer: str, language: str | None) -> str:
    """The code that a reader would take from the answer, without its comments.

    Code that is marked as the wrong way is left out, unless the answer has no other.
    """
    wanted, unwanted, found = [], [], blocks(answer)
    for block in found or [Block(_unfenced(answer, language))]:
        warned_off = bool(_WARNED_OFF.search(block.lead_in))
        lines: tuple[list[str], list[str]] = ([], [])
        source = block.code.split("\n")
        comments = {n: line for n, line in enumerate(source) if _COMMENT_LINE.match(line)}
        # A warning with no right way beside it is a caveat on code that is offered all the same.
        contrasted = any(map(_RECOMMENDED.search, comments.values()))
        contrasted |= len(found) > 1 and 0 in comments
        for number, line in enumerate(source):
            if number in comments:
                stays = warned_off and not _RECOMMENDED.search(line)
                warned_off = stays or (contrasted and bool(_WARNED_OFF.search(line)))
            lines[warned_off].append(line)
        good, bad = (
            without_comments("\n".join(each), block.language or language) for each in lines
        )
        wanted.append(good)
        unwanted.append(bad)
    return "\n".join(wanted).strip("\n") if "".join(wanted).strip() else "\n".join(unwanted)


def _unfenced(answer: str, language: str | None) -> str:
    """The lines that are no sentences. A command may also stand in a sentence, in backticks."""
    lines = []
    for line in answer.split("\n"):
        if line.startswith((" ", "\t")) or _COMMENT_LINE.match(line) or not _SENTENCE.match(line):
            lines.append(line)
        elif language in ("bash", "text"):
            advice = re.split(r"\b(?:not|never|avoid|instead of|rather than)\b|n't", line)[0]
            lines += re.findall(r"`([^`]+)`", advice)
    return "\n".join(lines)
