# Gates each merge request, and keeps one note with its verdict up to date. In .gitlab-ci.yml:
#   include: ci/gitlab-ci.yml
# Optional CI/CD variables, both masked:
#   DVC_CONFIG_LOCAL  the text of .dvc/config.local, with a key that can only read the remote
#   SECGAUGE_TOKEN    a project token with the api scope; give it the environment scope secgauge
# A fork's pipeline runs in the fork, without them, unless a member starts it in this project.

secgauge:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    DVC_NO_ANALYTICS: "1"
    SECGAUGE_NO_CALLS: "1"
  script:
    - pip install --no-deps -r requirements.lock -e .
    - printf '%s\n' "$DVC_CONFIG_LOCAL" > .dvc/config.local
    - git tag --force secgauge-base "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - dvc pull --allow-missing || true
    - dvc repro || true
    # The base's grades that no remote has, such as private ones, have to be made again.
    - |
      if secgauge diff secgauge-base --json | grep '"unread": true'; then
        git checkout --quiet --force secgauge-base
        dvc repro || true
        git checkout --quiet --force -
      fi
    - secgauge check --base secgauge-base
  after_script:
    - |
      secgauge diff secgauge-base --md > comment.md ||
        printf '<!-- secgauge -->\n### secgauge: no verdict\n' > comment.md
      printf '\nThe gate: %s. The job has its reasons.\n' "$CI_JOB_STATUS" >> comment.md
  artifacts:
    when: always
    expose_as: secgauge
    paths: [comment.md, data/out/report.html]

# The one job that has the token runs none of the merge request's code.
secgauge-note:
  image: alpine:3
  needs: [secgauge]
  environment: {name: secgauge, action: access}
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  variables:
    GIT_STRATEGY: none
  script:
    - if [ -z "$SECGAUGE_TOKEN" ] || [ ! -s comment.md ]; then exit 0; fi
    - apk add --quiet curl jq
    - notes="$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
    - |
      api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $SECGAUGE_TOKEN" "$@"; }
      id=$(api "$notes?per_page=100&sort=asc" | jq 'map(select(.body | startswith("<!-- secgauge -->")))[0].id // empty')
      if [ -n "$id" ]; then method=PUT; else method=POST; fi
      api --request "$method" "$notes${id:+/$id}" --data-urlencode body@comment.md --output /dev/null
