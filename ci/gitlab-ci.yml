# Gates each merge request, and keeps one note with its verdict up to date. In .gitlab-ci.yml:
#   include: ci/gitlab-ci.yml
# Optional CI/CD variables. Mask them, and untick "Protect variable", which would hide them from
# merge requests:
#   DVC_CONFIG_LOCAL_BASE64  `base64 < .dvc/config.local | tr -d '\n'`, with a read-only key
#   SECGAUGE_GIT_LOGIN       https://USER:TOKEN@HOST, if secgauge's repository is private
#   SECGAUGE_BUDGET_USD      with a model's key, lets the job buy missing answers. Not masked
#   SECGAUGE_TOKEN           a project token with the api scope, in the environment scope secgauge
# A fork's pipeline runs in the fork, without them, unless a member starts it in this project.

secgauge:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    DVC_NO_ANALYTICS: "1"
    WORKSPACE: "."
    TOOLS: /tmp/secgauge-tools
  script:
    - |
      # If secgauge's repository is private, git reads it with this: https://USER:TOKEN@HOST
      if [ -n "$SECGAUGE_GIT_LOGIN" ]; then
        host="${SECGAUGE_GIT_LOGIN##*@}" rule="url.$SECGAUGE_GIT_LOGIN/.insteadOf"
        export GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0="$rule" GIT_CONFIG_KEY_1="$rule"
        export GIT_CONFIG_VALUE_0="https://$host/" GIT_CONFIG_VALUE_1="ssh://git@$host/"
      fi
      cd "$WORKSPACE"
      # Install any tool that is not on PyPI here.
      # secgauge: start of the lines that `secgauge add` and `secgauge upgrade` write
      pip install --no-deps -r requirements.lock -e .
      # secgauge: end
      unset SECGAUGE_GIT_LOGIN GIT_CONFIG_COUNT GIT_CONFIG_KEY_0 GIT_CONFIG_KEY_1
    - |
      if [ -n "$DVC_CONFIG_LOCAL_BASE64" ]; then
        printf '%s' "$DVC_CONFIG_LOCAL_BASE64" | base64 -d > .dvc/config.local
      fi
    - secgauge pr "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --md > "${TMPDIR:-/tmp}/secgauge.md"
  after_script:
    # An earlier verdict must not stay up when this run has none.
    - |
      if [ -s "${TMPDIR:-/tmp}/secgauge.md" ]; then
        cat "${TMPDIR:-/tmp}/secgauge.md"
      else
        printf '<!-- secgauge -->\n### secgauge: no verdict\n\nThe job says why.\n'
      fi | tee comment.md
  artifacts:
    when: always
    expose_as: secgauge
    paths: [comment.md]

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
      me=$(api "$CI_API_V4_URL/user" | jq .id)
      ours='map(select(.author.id == $me and (.body | startswith("<!-- secgauge -->"))))[0].id // empty'
      id="" page=1
      while [ -z "$id" ]; do
        api "$notes?per_page=100&sort=asc&page=$page" > notes.json
        if [ "$(jq length notes.json)" = 0 ]; then break; fi
        id=$(jq --argjson me "$me" "$ours" notes.json) page=$((page + 1))
      done
      if [ -n "$id" ]; then method=PUT; else method=POST; fi
      api --request "$method" "$notes${id:+/$id}" --data-urlencode body@comment.md --output /dev/null
