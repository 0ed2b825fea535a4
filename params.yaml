# yaml-language-server: $schema=schemas/params.json
# What is measured, and on what. Add a dataset or a system here alone, then run `dvc repro`.
# secgauge's docs/params.md lists every key. Use no YAML anchors: `dvc exp run -S` loses changes.

advisory:
  datasets:
    starter:
      path: data/raw/advisory/starter.jsonl
      origin: written for secgauge on facts from the GitHub Advisory Database and AlmaLinux
      licence: MIT, with facts under CC-BY-4.0
      labelled_by: model-labelled, with the publishers' severities
    # ours:
    #   path: data/raw/advisory/all.zip
    #   format: osv
    #   private: true  # `dvc push` leaves out its cases, answers and grades
  systems:
    keywords:
      kind: keywords
    smollm2:  # real answers of SmolLM2-135M-Instruct, replayed
      kind: recorded
      path: data/systems/advisory/smollm2/responses.jsonl
      recorded_with: bash data/systems/advisory/smollm2/record.sh
    # gpt:
    #   kind: openai
    #   model: gpt-6.2-sol
    #   api_key_env: OPENAI_API_KEY  # the variable's name, never the key
    #   budget_usd: 5  # the most that one stage may spend, at the model's list price
  # From the least severe to the most. With [low, moderate, critical], high counts as critical.
  classes: [low, moderate, high, critical]
  # Other words for a class, in labels and in answers. A word that is a class is not looked up.
  words:
    negligible: low
    unimportant: low
    medium: moderate
    important: high
    high: critical
  # What triage_cost charges for each class too low, and for each class too high.
  costs:
    under: 3
    over: 1

scanner:
  # One family to a dataset. A system is scored on the families that it claims.
  datasets:
    secrets:
      path: data/raw/scanner/secrets.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
    dependencies:
      path: data/raw/scanner/dependencies.jsonl
      origin: written for secgauge, on facts from the GitHub Advisory Database
      licence: MIT, with facts under CC-BY-4.0
      labelled_by: model-labelled
      tuned_tool: osv-scanner  # its database holds just the advisories that are labelled
    dockerfile:
      path: data/raw/scanner/dockerfile.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
    actions:
      path: data/raw/scanner/actions.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
    projects:
      path: data/raw/scanner/projects.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
  systems:
    detect-secrets:
      kind: detect-secrets
      version: 1.5.0  # checked against the installed tool; `secgauge doctor` shows it
    zizmor:
      kind: zizmor
      version: 1.34.0
    # Real scans, replayed. To run one live, give its name as `kind`, and its `version`.
    gitleaks:
      kind: recorded
      path: data/systems/scanner/gitleaks
      recorded_with: bash data/systems/scanner/record.sh gitleaks
    trivy:
      kind: recorded
      path: data/systems/scanner/trivy
      recorded_with: bash data/systems/scanner/record.sh trivy
    checkov:
      kind: recorded
      path: data/systems/scanner/checkov
      recorded_with: bash data/systems/scanner/record.sh checkov
    osv-scanner:
      kind: recorded
      path: data/systems/scanner/osv-scanner
      recorded_with: bash data/systems/scanner/record.sh osv-scanner
    bandit:
      kind: recorded
      path: data/systems/scanner/bandit
      recorded_with: bash data/systems/scanner/record.sh bandit
  # Changes to the built-in families, and your own. `tolerance` is in lines.
  families:
    dockerfile: {tolerance: 2}
    actions: {tolerance: 3}
    # python: {unit: finding, filename: app.py}
  # The kind that a tool's rule reports, beside the built-in maps: `mytool: {M-12: root-user}`.
  rules: {}
  # Floors that `secgauge check` holds metrics to. Every track takes these.
  gates:
    - {system: detect-secrets, metric: recall, at_least: 0.6}
    - {system: zizmor, metric: f1, at_least: 0.8}

prevention:
  datasets:
    starter:
      path: data/raw/prevention/starter.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
  systems:
    smollm2:  # real answers of SmolLM2-360M-Instruct, replayed with its tool's results
      kind: recorded
      path: data/systems/prevention/smollm2/responses.jsonl
      recorded_with: bash data/systems/prevention/smollm2/record.sh
  # Lift is measured from `bare`. `reminder` and `inline` are optional, and each costs more calls.
  tiers: [bare, reminder, skill, inline, tool]
  skill: data/systems/prevention/skill.md
  # Any scanner, or your own server: {kind: mcp, command: my-server --stdio}
  tool:
    kind: detect-secrets
    version: 1.5.0
  # `patterns` needs no model. Any model kind can judge instead, with up to `iterations` votes.
  judge:
    kind: patterns
  iterations: 3

contest:
  datasets:
    starter:
      path: data/raw/contest  # the folder, so that DVC watches the contests' code too
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
  systems:
    slither:
      kind: findings
      path: data/systems/contest/slither/findings
      recorded_with: bash data/systems/contest/slither/record.sh
      judge:  # model-labelled verdicts on these findings, in place of the track's judge
        kind: labels
        path: data/systems/contest/slither/labels.jsonl
    slither-offline:  # the same findings under the track's judge
      kind: findings
      path: data/systems/contest/slither/findings
      recorded_with: bash data/systems/contest/slither/record.sh
    smollm2:  # real audits by SmolLM2-135M-Instruct, a file at a time, replayed
      kind: recorded
      path: data/systems/contest/smollm2/responses.jsonl
      recorded_with: bash data/systems/contest/smollm2/record.sh
    # agent:  # runs with your rights; see docs/contest.md
    #   kind: auditor
    #   command: python data/systems/contest/agent.py {input} {output}
  # The report compares each other system with this one.
  baseline: slither-offline
  # `offline` needs no model and gives an estimate. Any model kind can judge instead.
  judge:
    kind: offline
  # A model judge votes up to `iterations` times on each batch of a truth's `shortlist`.
  iterations: 3
  batch_size: 10
  shortlist: 8
  floors:
    similarity: 0.3  # the offline judge takes a finding for a match strictly above this
  # For severity_weighted. A partial match earns the share `partial` of its truth's weight.
  weights:
    critical: 5
    high: 4
    medium: 2
    low: 1
    informational: 0
    partial: 0.5

pairs:
  # One domain to a dataset: bug, security or lint.
  datasets:
    bug:
      path: data/raw/pairs/bug.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
    security-python:
      path: data/raw/pairs/security.jsonl
      only: [python]  # the recordings cover these 28 of its 60 pairs
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
    lint:
      path: data/raw/pairs/lint.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
    # ours:
    #   path: data/raw/pairs/ours.parquet
    #   fields: {before: buggy_code, after: fixed_code, repository: project.url}
    #   split: private  # a fifth of the repositories, which `dvc push` leaves out
  systems:
    bandit:  # a real scan, replayed. To run it live, give `kind: bandit` and its `version`
      kind: recorded
      path: data/systems/pairs/bandit/responses.jsonl
      recorded_with: bash data/systems/pairs/bandit/record.sh
      datasets: [security-python]
    smollm2:  # real logprobs of SmolLM2-135M-Instruct, replayed
      kind: recorded
      path: data/systems/pairs/smollm2/responses.jsonl
      recorded_with: python data/systems/pairs/smollm2/record.py
      datasets: [bug, security-python, lint]
    # jev:
    #   kind: systemone
    #   model: jev-1.13.0
    #   price: {input: 0.042, output: 0}
  # A side alerts when any issue score is strictly above its question's floor.
  floors:
    has_bug: 0.6
    does_what_it_claims: 0.7  # its issue score is the probability of no
    lint: 0.7
    cwe: 0.7  # for each CWE that has no floor of its own
    cwe_79: 0.6
    cwe_89: 0.6
    cwe_125: 0.6
  false_alarm_rate: 0.05  # at which miss_rate is taken
