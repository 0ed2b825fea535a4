"""A stand-in model whose accuracy a test chooses."""

from random import Random

from tests.support.files import CLASSES
from tests.support.server import chat, right, triage


def skilled(accuracy):
    """A reply that gets the severity right with the chance `accuracy(call)`, and always alike."""

    def reply(call):
        if Random(call.body["model"] + call.prompt).random() < accuracy(call):
            return right(call)
        return chat(triage(call, severity=CLASSES[call.case % 4 ^ 1]))

    return reply
