# Datasets and systems come from params.yaml, and `secgauge add` and `upgrade` keep this file in step.
#
#   plan - prepare@dataset - predict@system - [judge@system] - score - report
#
# `plan` checks params.yaml and writes each stage a fingerprint of its settings, files and code.
# It is `always_changed` if the settings read a file outside data/systems/.
# Outputs persist, so that a stage that fails leaves the last results in place. Whatever comes of
# a private dataset goes to the output under data/out/private, which is not pushed.

vars:
  - code: stages/secgauge

stages:
  plan:
    cmd: secgauge stage plan
    deps: ["${code}", requirements.lock, data/systems]
    params:
      - params.yaml:
    outs:
      - data/out/advisory/plan: {persist: true}
      - data/out/scanner/plan: {persist: true}
      - data/out/prevention/plan: {persist: true}
      - data/out/contest/plan: {persist: true}
      - data/out/pairs/plan: {persist: true}
      - data/out/private/blank: {persist: true}

  prepare-advisory:
    foreach: ${advisory.datasets}
    do:
      cmd: secgauge stage prepare advisory ${key}
      deps:
        - data/out/advisory/plan/prepare/${key}.json
        - ${item.path}
      outs:
        - data/out/advisory/cases/${key}: {persist: true}
        - data/out/private/advisory/cases/${key}: {persist: true, push: false}

  predict-advisory:
    foreach: ${advisory.systems}
    do:
      cmd: secgauge stage predict advisory ${key}
      deps:
        - data/out/advisory/plan/predict/${key}.json
        - data/out/advisory/cases
      outs:
        - data/out/advisory/predictions/${key}: {persist: true}
        - data/out/private/advisory/predictions/${key}: {persist: true, push: false}

  score-advisory:
    cmd: secgauge stage score advisory
    deps: [data/out/advisory]
    outs:
      - data/out/grades/advisory: {persist: true}
      - data/out/private/grades/advisory: {persist: true, push: false}
    metrics:
      - metrics/advisory: {persist: true, cache: false}

  prepare-scanner:
    foreach: ${scanner.datasets}
    do:
      cmd: secgauge stage prepare scanner ${key}
      deps:
        - data/out/scanner/plan/prepare/${key}.json
        - ${item.path}
      outs:
        - data/out/scanner/cases/${key}: {persist: true}
        - data/out/private/scanner/cases/${key}: {persist: true, push: false}

  predict-scanner:
    foreach: ${scanner.systems}
    do:
      cmd: secgauge stage predict scanner ${key}
      deps:
        - data/out/scanner/plan/predict/${key}.json
        - data/out/scanner/cases
      outs:
        - data/out/scanner/predictions/${key}: {persist: true}
        - data/out/private/scanner/predictions/${key}: {persist: true, push: false}

  score-scanner:
    cmd: secgauge stage score scanner
    deps: [data/out/scanner]
    outs:
      - data/out/grades/scanner: {persist: true}
      - data/out/private/grades/scanner: {persist: true, push: false}
    metrics:
      - metrics/scanner: {persist: true, cache: false}

  prepare-prevention:
    foreach: ${prevention.datasets}
    do:
      cmd: secgauge stage prepare prevention ${key}
      deps:
        - data/out/prevention/plan/prepare/${key}.json
        - ${item.path}
      outs:
        - data/out/prevention/cases/${key}: {persist: true}
        - data/out/private/prevention/cases/${key}: {persist: true, push: false}

  predict-prevention:
    foreach: ${prevention.systems}
    do:
      cmd: secgauge stage predict prevention ${key}
      deps:
        - data/out/prevention/plan/predict/${key}.json
        - data/out/prevention/cases
      outs:
        - data/out/prevention/predictions/${key}: {persist: true}
        - data/out/private/prevention/predictions/${key}: {persist: true, push: false}

  judge-prevention:
    foreach: ${prevention.systems}
    do:
      cmd: secgauge stage judge prevention ${key}
      deps:
        - data/out/prevention/plan/judge/${key}.json
        - data/out/prevention/cases
        - data/out/prevention/predictions/${key}
      outs:
        - data/out/prevention/verdicts/${key}: {persist: true}
        - data/out/private/prevention/verdicts/${key}: {persist: true, push: false}

  score-prevention:
    cmd: secgauge stage score prevention
    deps: [data/out/prevention]
    outs:
      - data/out/grades/prevention: {persist: true}
      - data/out/private/grades/prevention: {persist: true, push: false}
    metrics:
      - metrics/prevention: {persist: true, cache: false}

  prepare-contest:
    foreach: ${contest.datasets}
    do:
      cmd: secgauge stage prepare contest ${key}
      deps:
        - data/out/contest/plan/prepare/${key}.json
        - ${item.path}
      outs:
        - data/out/contest/cases/${key}: {persist: true}
        - data/out/private/contest/cases/${key}: {persist: true, push: false}

  predict-contest:
    foreach: ${contest.systems}
    do:
      cmd: secgauge stage predict contest ${key}
      deps:
        - data/out/contest/plan/predict/${key}.json
        - data/out/contest/cases
      outs:
        - data/out/contest/predictions/${key}: {persist: true}
        - data/out/private/contest/predictions/${key}: {persist: true, push: false}

  judge-contest:
    foreach: ${contest.systems}
    do:
      cmd: secgauge stage judge contest ${key}
      deps:
        - data/out/contest/plan/judge/${key}.json
        - data/out/contest/cases
        - data/out/contest/predictions/${key}
      outs:
        - data/out/contest/verdicts/${key}: {persist: true}
        - data/out/private/contest/verdicts/${key}: {persist: true, push: false}

  score-contest:
    cmd: secgauge stage score contest
    deps: [data/out/contest]
    outs:
      - data/out/grades/contest: {persist: true}
      - data/out/private/grades/contest: {persist: true, push: false}
    metrics:
      - metrics/contest: {persist: true, cache: false}

  prepare-pairs:
    foreach: ${pairs.datasets}
    do:
      cmd: secgauge stage prepare pairs ${key}
      deps:
        - data/out/pairs/plan/prepare/${key}.json
        - ${item.path}
      outs:
        - data/out/pairs/cases/${key}: {persist: true}
        - data/out/private/pairs/cases/${key}: {persist: true, push: false}

  predict-pairs:
    foreach: ${pairs.systems}
    do:
      cmd: secgauge stage predict pairs ${key}
      deps:
        - data/out/pairs/plan/predict/${key}.json
        - data/out/pairs/cases
      outs:
        - data/out/pairs/predictions/${key}: {persist: true}
        - data/out/private/pairs/predictions/${key}: {persist: true, push: false}

  score-pairs:
    cmd: secgauge stage score pairs
    deps: [data/out/pairs]
    outs:
      - data/out/grades/pairs: {persist: true}
      - data/out/private/grades/pairs: {persist: true, push: false}
    metrics:
      - metrics/pairs: {persist: true, cache: false}

  report:
    cmd: secgauge stage report
    deps:
      - ${code}
      - data/out/grades
      - data/out/advisory
      - data/out/scanner
      - data/out/prevention
      - data/out/contest
      - data/out/pairs
    outs:
      - data/out/report.md: {persist: true}
      - data/out/report.html: {persist: true}
      - metrics/plots: {persist: true, cache: false}

plots:
  - Scores: {y: {metrics/plots/ranges.csv: x}, template: metrics/plots/ranges.vl}
  - Curves: {y: {metrics/plots/curves.csv: y}, x: x, template: metrics/plots/curves.vl}
  - Confusion: {y: {metrics/plots/matrix.csv: y}, x: x, template: metrics/plots/matrix.vl}
