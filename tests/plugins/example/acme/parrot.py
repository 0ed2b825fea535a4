from contextlib import asynccontextmanager

from secgauge.plugins import Completion, Model, Request


class Parrot(Model):
    """Says the same thing to every request."""

    says: str
    """The text of every answer."""

    main_setting = "says"


SETTINGS = Parrot


@asynccontextmanager
async def connect(settings: Parrot):
    async def send(request: Request) -> dict:
        return {"said": settings.says}

    yield send


def read(response: dict) -> Completion:
    return Completion(text=response["said"], cost_usd=0.0)


async def check(settings: Parrot) -> str:
    return "is awake"
