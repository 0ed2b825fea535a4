# What is measured, and on what. Add a dataset or a system here alone, then run `dvc repro`.
# docs/params.md lists every key. Use no YAML anchors: `dvc exp run -S` loses changes to them.
# Every file named here, apart from a dataset's `path`, lives under data/systems/.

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
    #   model: gpt-5
    #   api_key_env: OPENAI_API_KEY  # the variable's name, never the key
    #   price: {input: 1.25, output: 10}  # US dollars for a million tokens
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
  datasets:
    secrets:
      path: data/raw/scanner/secrets.jsonl
      origin: written for secgauge
      licence: MIT
      labelled_by: model-labelled
  systems:
    detect-secrets:
      kind: detect-secrets
      version: 1.5.0  # checked against the installed tool

contest:
  datasets:
    starter:
      path: data/raw/contest/starter.jsonl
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
  # `offline` needs no model and gives an estimate. Any model kind can judge instead.
  judge:
    kind: offline
  # A model judge votes up to `iterations` times on each batch of a truth's `shortlist`.
  iterations: 3
  batch_size: 10
  shortlist: 10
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
