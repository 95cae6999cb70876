# Copy this to .github/workflows/performance.yml.
name: Performance

on:
  pull_request:
  issue_comment:
    types: [created]

permissions:
  contents: read
  pull-requests: write # for the comment

jobs:
  icount:
    if: github.event_name == 'pull_request'
    concurrency:
      group: performance-${{ github.ref }}
      cancel-in-progress: true
    runs-on: ubuntu-24.04 # it has conda, through which the action gets a recent Valgrind
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the merge base must be in the clone
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the package and its dependencies
        run: |
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          pip install -e .
      # OWNER is the account that holds your copy of icount. Pin a commit in place of main.
      - uses: OWNER/icount@main
        with:
          definitions: benchmarks
          args: --measure counts

  # After `/icount accept`, this runs the job above again. It checks out nothing.
  accept:
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/icount accept')
    runs-on: ubuntu-latest
    permissions:
      actions: write
      pull-requests: write
    steps:
      - uses: OWNER/icount/action/rerun@main
