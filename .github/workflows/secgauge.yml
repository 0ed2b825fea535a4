# Gates each pull request, and keeps one comment with its verdict up to date.
name: secgauge

# Unlike pull_request_target, this gives a fork's code no secrets and no right to write.
on: pull_request

permissions: {}

concurrency:
  group: secgauge-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  measure:
    name: Reproduce and gate
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    outputs:
      compared: ${{ steps.compare.outcome }}
    env:
      DVC_NO_ANALYTICS: "1"
      SECGAUGE_NO_CALLS: "1"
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
        run: pip install --no-deps -r requirements.lock -e .
      - name: Pull
        env:
          TARGET: ${{ github.event.pull_request.base.sha }}
          # The text of .dvc/config.local, with a key that can only read the remote.
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
        run: |
          printf '%s\n' "$DVC_CONFIG_LOCAL" > .dvc/config.local
          git tag --force secgauge-base "$(git merge-base "$TARGET" HEAD)"
          dvc pull --allow-missing || true
      - name: Reproduce
        run: |
          dvc repro || true
          # The base's grades that no remote has, such as private ones, have to be made again.
          if secgauge diff secgauge-base --json | grep '"unread": true'; then
            git checkout --quiet --force secgauge-base
            dvc repro || true
            git checkout --quiet --force -
          fi
      - name: Gate
        id: gate
        run: secgauge check --base secgauge-base
      - name: Compare
        id: compare
        if: ${{ !cancelled() }}
        env:
          GATE: ${{ steps.gate.outcome }}
        run: |
          secgauge diff secgauge-base --md > comment.md ||
            printf '<!-- secgauge -->\n### secgauge: no verdict\n' > comment.md
          printf '\nThe gate: %s. The job has its reasons.\n' "$GATE" >> comment.md
          cat comment.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@330a01c490aca151604b8cf639adc76d48f6c5d4 # v5.0.0
        if: ${{ !cancelled() }}
        with:
          name: secgauge
          path: |
            comment.md
            data/out/report.html

  # The one job that may write runs none of the pull request's code.
  comment:
    name: Comment
    needs: measure
    if: >-
      !cancelled() && needs.measure.outputs.compared == 'success'
      && github.event.pull_request.head.repo.full_name == github.repository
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
