from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import exact
from inspect_ai.solver import generate


@task
def triage(data, cache=False):
    cases = json_dataset(data, FieldSpec(input="prompt", target="answer", id="id"))
    return Task(dataset=cases, solver=generate(cache=cache), scorer=exact())
