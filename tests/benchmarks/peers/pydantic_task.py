import json
import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

data, url, at_once = sys.argv[1:]
agent = Agent(OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key="none")))


async def triage(prompt):
    return (await agent.run(prompt)).output


rows = map(json.loads, Path(data).read_text().splitlines())
cases = [Case(name=it["id"], inputs=it["prompt"], expected_output=it["answer"]) for it in rows]
dataset = Dataset(name="triage", cases=cases, evaluators=[EqualsExpected()])
report = dataset.evaluate_sync(triage, max_concurrency=int(at_once), progress=False)
print("accuracy", report.averages().assertions, "failures", len(report.failures))
