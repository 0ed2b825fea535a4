"""All that a plug-in imports from secgauge. docs/plugins.md has a package with one of each.

| Entry point group          | Names                                                        |
| -------------------------- | ------------------------------------------------------------ |
| `secgauge.systems`         | A module with `SYSTEM`, a subclass of `System`               |
| `secgauge.providers`       | A module with `SETTINGS`, a subclass of `Model`, and the     |
|                            | functions of `Provider`                                      |
| `secgauge.presets`         | A `Path` to a TOML file with the keys of `Recipe`            |
| `secgauge.formats.<track>` | A module whose `read(path)` yields the track's own records   |

Raise `BadInput` for a user's mistake, `Incomplete` for a fault that leaves cases open, and, in a
provider, `Transient` for one that is worth a retry.
"""

from secgauge.core.errors import BadInput, Incomplete
from secgauge.core.settings import UserFile
from secgauge.core.tables import Output
from secgauge.providers import Provider, Send
from secgauge.providers.failures import Transient
from secgauge.providers.messages import Completion, Request, Stop, ToolCall, Usage
from secgauge.providers.settings import Model
from secgauge.systems.recipe import Recipe
from secgauge.systems.system import System
from secgauge.systems.task import Task

__all__ = [
    "BadInput",
    "Completion",
    "Incomplete",
    "Model",
    "Output",
    "Provider",
    "Recipe",
    "Request",
    "Send",
    "Stop",
    "System",
    "Task",
    "ToolCall",
    "Transient",
    "Usage",
    "UserFile",
]
