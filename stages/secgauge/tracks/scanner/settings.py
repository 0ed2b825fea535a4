"""The scanner track's part of params.yaml."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from secgauge.core.settings import Kind, Name, Recording
from secgauge.tracks.settings import TrackSettings


class DetectSecrets(Kind):
    kind: Literal["detect-secrets"]
    version: str | None = None
    """A run with any other version is refused."""
    timeout: PositiveFloat = 600

    operational = Kind.operational | {"timeout"}
    pins = ("version",)


class Sarif(Recording):
    kind: Literal["sarif"]


System = DetectSecrets | Sarif


class ScannerSettings(TrackSettings):
    systems: dict[Name, Annotated[System, Field(discriminator="kind")]]

    formats = ("securevibe",)
    system_kinds = System


MODEL = ScannerSettings
