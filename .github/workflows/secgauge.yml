# Gates each pull request, and keeps one comment with its verdict up to date.
name: secgauge

# Unlike pull_request_target, this gives a fork's code no secrets and no right to write.
on: pull_request

permissions: {}

concurrency:
  group: ${{ github.workflow_ref }}
  cancel-in-progress: true

jobs:
  measure:
    name: Measure and gate
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    env:
      DVC_NO_ANALYTICS: "1"
      WORKSPACE: "."
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: "3.11"
      - name: Install
        env:
          SECGAUGE_GIT_LOGIN: ${{ secrets.SECGAUGE_GIT_LOGIN }}
          TOOLS: ${{ runner.temp }}/tools
        run: |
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
      - name: Compare with the base
        env:
          TARGET: ${{ github.event.pull_request.base.sha }}
          # The text of .dvc/config.local, with a key that can only read the remote.
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
          # Answers are bought only with a budget and a key. The pull request's code can read a key.
          SECGAUGE_BUDGET_USD: ${{ vars.SECGAUGE_BUDGET_USD }}
          OPENAI_API_KEY: ${{ secrets.SECGAUGE_OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.SECGAUGE_ANTHROPIC_API_KEY }}
        run: |
          cd "$WORKSPACE"
          printf '%s\n' "$DVC_CONFIG_LOCAL" > .dvc/config.local
          [ -n "$SECGAUGE_BUDGET_USD" ] || unset SECGAUGE_BUDGET_USD
          secgauge pr "$(git merge-base "$TARGET" HEAD)" --md > "$RUNNER_TEMP/comment.md"
      - name: Show the verdict
        if: ${{ !cancelled() }}
        run: |
          cd "$RUNNER_TEMP"
          # An earlier verdict must not stay up when this run has none.
          [ -s comment.md ] ||
            printf '<!-- secgauge -->\n### secgauge: no verdict\n\nThe job says why.\n' > comment.md
          tee -a "$GITHUB_STEP_SUMMARY" < comment.md
      - uses: actions/upload-artifact@330a01c490aca151604b8cf639adc76d48f6c5d4 # v5.0.0
        if: ${{ !cancelled() }}
        with:
          name: secgauge
          path: ${{ runner.temp }}/comment.md

  # The one job that may write runs none of the pull request's code.
  comment:
    name: Comment
    needs: measure
    if: >-
      !cancelled() && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    permissions:
      pull-requests: write # For the comment.
    steps:
      - uses: actions/download-artifact@018cc2cf5baa6db3ef3c5f8a56943fffe632ef53 # v6.0.0
        with:
          name: secgauge
      - name: Create or update the comment
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
          OURS: >-
            .[] | select(.user.login == "github-actions[bot]"
            and (.body | startswith("<!-- secgauge -->"))) | .id
        run: |
          id=$(gh api "$ISSUES/$NUMBER/comments" --paginate --jq "$OURS" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --method PATCH "$ISSUES/comments/$id" --field body=@comment.md --silent
          else
            gh api "$ISSUES/$NUMBER/comments" --field body=@comment.md --silent
          fi || echo "::notice::No comment could be left. The verdict is in the job summary."
