"""Finding a SARIF result's rule, and the weaknesses, advisories and package that they name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

from secgauge.findings import sarif_schema as schema
from secgauge.findings.names import advisories_in, cwes_in, package_in_url

T = TypeVar("T", schema.Component, schema.Rule)

# A rule with only these relationships to a weakness does not report that weakness.
_UNRELATED = {"disjoint", "canFollow", "canPrecede", "willFollow", "willPrecede"}
_CWE_PROPERTY = re.compile(r"cwe[-_]?(id)?s?", re.IGNORECASE)

# SARIF has no field for a package, so each tool writes it into a text.
_PACKAGE_IN_MESSAGE = (
    re.compile(r"Package '(.+)@[^@']*' is vulnerable"),  # osv-scanner
    re.compile(r"Package: (\S+)\nInstalled Version"),  # Trivy
    re.compile(r"This file introduces a vulnerable (\S+) .*package with"),  # Snyk
    re.compile(r"The path .+ reports (\S+) at version"),  # Grype
    re.compile(r"An? \w+ vulnerability in \S+ package: (\S+), version"),  # Grype
    re.compile(r"Your code depends on 1 vulnerable module \((\S+)\)"),  # govulncheck
)
_PACKAGE_IN_HELP = re.compile(r"Vulnerability \S+\n(?:.*\n)?Package: (\S+)")  # Grype
_ALIASES_IN_DESCRIPTION = re.compile(r"\((CVE-[^)]+)\) \S+@")  # Snyk


class Rules:
    """The rules of one run, in its driver and its extensions."""

    def __init__(self, run: schema.Run) -> None:
        self._run = run
        # The driver comes last, so that it wins where an extension has the same id.
        self._components = [*run.tool.extensions, run.tool.driver]
        self._by_id = {rule.id: (rule, part) for part in self._components for rule in part.rules}

    def all(self) -> list[schema.Rule]:
        return [rule for part in self._components for rule in part.rules]

    def of(self, result: schema.Result) -> tuple[schema.Rule, schema.Component]:
        """A result's rule, which is empty if the report does not describe it, and its owner."""
        reference, tool = result.rule, self._run.tool
        named = _component(reference.tool_component, tool.extensions)
        owner = named or tool.driver
        rule_id = result.rule_id or reference.id
        index = reference.index if reference.index >= 0 else result.rule_index
        pointed = _entry(owner.rules, index, reference.guid)
        if pointed and pointed.id == rule_id:
            return pointed, owner
        # Some tools write a wrong index, so the id decides.
        if named and (own := next((it for it in named.rules if it.id == rule_id), None)):
            return own, named
        if rule_id and rule_id in self._by_id:
            return self._by_id[rule_id]
        if pointed:
            return pointed, owner
        # A result may add one part to its rule's id, as in `CA5350/md5`.
        parent = rule_id.rpartition("/")[0]
        return self._by_id[parent] if parent and parent in self._by_id else (schema.Rule(), owner)

    def cwes(self, rule: schema.Rule, result: schema.Result) -> set[str]:
        related = [
            each.target
            for each in rule.relationships
            if not each.kinds or not _UNRELATED.issuperset(each.kinds)
        ]
        texts = [self._taxon(reference) for reference in (*related, *result.taxa)]
        for key, value in (*rule.properties.items(), *result.properties.items()):
            if key == "tags":
                texts += _texts(value)
            elif _CWE_PROPERTY.fullmatch(key):
                texts += map(_as_cwe, _texts(value))
        return cwes_in(" / ".join(texts))

    def _taxon(self, reference: schema.Reference) -> str:
        """The id of a taxonomy's entry, with `CWE-` before a bare number of that taxonomy."""
        taxonomies = self._run.taxonomies
        taxonomy = _component(reference.tool_component, taxonomies) or schema.Component()
        taxon = _entry(taxonomy.taxa, reference.index, reference.guid) or schema.Rule()
        name = reference.tool_component.name or taxonomy.name
        taxon_id = reference.id or taxon.id
        return _as_cwe(taxon_id) if name.upper().startswith("CWE") else taxon_id


def aliases(rule_id: str, rule: schema.Rule, package: str | None) -> set[str]:
    """A rule's earlier ids, and the advisories that it stands for."""
    texts = [rule_id, *_texts(rule.properties.get("tags"))]
    texts += _first_match([_ALIASES_IN_DESCRIPTION], rule.full_description.text)
    # Grype's rule is `<advisory>-<package>`.
    advisory = rule_id.removesuffix(f"-{package}") if package else rule_id
    return {advisory, *rule.deprecated_ids, *advisories_in(" ".join(texts))}


def package(message: str, rule: schema.Rule, package_urls: Iterable[object]) -> str | None:
    names = [
        *_first_match(_PACKAGE_IN_MESSAGE, message),
        *_first_match([_PACKAGE_IN_HELP], rule.help.text),
        *(package_in_url(url) for url in package_urls if isinstance(url, str)),
    ]
    return next(filter(None, names), None)


def _first_match(patterns: Iterable[re.Pattern[str]], text: str) -> list[str]:
    return [found[1] for pattern in patterns if (found := pattern.match(text))][:1]


def _texts(value: Any) -> Iterator[str]:
    """The values in a property, which may hold any JSON."""
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif value is not None:
        yield str(value)


def _as_cwe(text: str) -> str:
    return f"CWE-{text}" if text.isdecimal() else text


def _entry(entries: Sequence[T], index: int, guid: str | None) -> T | None:
    if 0 <= index < len(entries):
        return entries[index]
    return next((each for each in entries if each.guid == guid), None) if guid else None


def _component(
    reference: schema.ComponentReference, components: Sequence[schema.Component]
) -> schema.Component | None:
    by_name = (each for each in components if reference.name and each.name == reference.name)
    return next(by_name, None) or _entry(components, reference.index, reference.guid)
