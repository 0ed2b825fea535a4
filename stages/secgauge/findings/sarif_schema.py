"""The parts of SARIF 2.1.0 that we read, under the standard's names."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from secgauge.core.records import Record
from secgauge.core.validation import Word

_Line = Annotated[int, Field(ge=-1, lt=2**31)]


class _Node(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class Message(_Node):
    text: str = ""
    markdown: str = ""
    id: str = ""
    arguments: list[str] = []


class ArtifactLocation(_Node):
    uri: str = ""
    uri_base_id: str = ""
    index: int = -1


class Artifact(_Node):
    location: ArtifactLocation = ArtifactLocation()
    properties: dict[str, Any] = {}


class Region(_Node):
    start_line: _Line = 0
    end_line: _Line = 0


class PhysicalLocation(_Node):
    artifact_location: ArtifactLocation = ArtifactLocation()
    region: Region = Region()


class LogicalLocation(_Node):
    fully_qualified_name: str = ""


class Location(_Node):
    physical_location: PhysicalLocation = PhysicalLocation()
    logical_locations: list[LogicalLocation] = []


class ComponentReference(_Node):
    name: str = ""
    guid: Word | None = None
    index: int = -1


class Reference(_Node):
    """Points to a rule, or to an entry of a taxonomy such as CWE."""

    id: str = ""
    guid: Word | None = None
    index: int = -1
    tool_component: ComponentReference = ComponentReference()


class Relationship(_Node):
    target: Reference = Reference()
    kinds: list[str] = []


class Configuration(_Node):
    level: Word = "warning"


class Rule(_Node):
    """A rule, or an entry of a taxonomy."""

    id: str = ""
    guid: Word | None = None
    deprecated_ids: list[str] = []
    short_description: Message = Message()
    full_description: Message = Message()
    help: Message = Message()
    message_strings: dict[str, Message] = {}
    default_configuration: Configuration = Configuration()
    relationships: list[Relationship] = []
    properties: dict[str, Any] = {}


class Component(_Node):
    """A tool's driver, one of its extensions, or a taxonomy."""

    name: str = ""
    guid: Word | None = None
    rules: list[Rule] = []
    taxa: list[Rule] = []
    global_message_strings: dict[str, Message] = {}


class Driver(Component):
    name: str


class Tool(_Node):
    driver: Driver
    extensions: list[Component] = []


class Suppression(_Node):
    status: Word = "accepted"


class Result(_Node):
    rule_id: str = ""
    rule_index: int = -1
    rule: Reference = Reference()
    kind: Word = "fail"
    level: Word | None = None
    baseline_state: Word | None = None
    message: Message = Message()
    locations: list[Location] = []
    analysis_target: ArtifactLocation = ArtifactLocation()
    taxa: list[Reference] = []
    suppressions: list[Suppression] = []
    properties: dict[str, Any] = {}


class Notification(_Node):
    descriptor: Reference = Reference()
    level: Word = "warning"
    message: Message = Message()
    locations: list[Location] = []


class Invocation(_Node):
    execution_successful: bool = True
    exit_code_description: str = ""
    tool_execution_notifications: list[Notification] = []
    tool_configuration_notifications: list[Notification] = []


class Run(_Node):
    tool: Tool
    results: list[Result] | None = None
    """Absent, rather than empty, when the analysis did not happen."""
    invocations: list[Invocation] = []
    artifacts: list[Artifact] = []
    taxonomies: list[Component] = []
    original_uri_base_ids: dict[str, ArtifactLocation] = {}
    external_property_file_references: dict[str, Any] = {}


class Document(Record):
    runs: list[Run] | None = None
