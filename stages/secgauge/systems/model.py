"""A model as a system. Each provider's settings, joined with this, are a kind."""

from typing import TYPE_CHECKING

from secgauge.providers.settings import Model, Replay
from secgauge.runner.journal import Export
from secgauge.runner.session import Session
from secgauge.systems.system import System

if TYPE_CHECKING:
    from secgauge.core.tables import Output
    from secgauge.systems.task import Task


class ModelSystem(Model, System):
    def answer(self, task: "Task") -> "Output":
        return task.ask(Session.live(self, task.runner))

    @classmethod
    def replay(cls, settings: Replay, recording: Export, task: "Task") -> "Output":
        return task.ask(Session.replay(settings, recording, task.runner))
