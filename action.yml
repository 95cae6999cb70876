name: icount
description: Compare a pull request with its merge base, by instruction counts and timings.

inputs:
  definitions:
    description: YAML files, folders or built-in suites, split and quoted as in a shell.
    required: true
  base:
    description: The checked-out commit is compared with its merge base with this revision.
    default: origin/${{ github.base_ref }}
  build:
    description: A shell command that builds a commit, run in its worktree.
    default: ""
  args:
    description: Further options of `icount ab`, split and quoted as in a shell.
    default: ""
  python:
    description: The interpreter to measure. Nothing is installed into it.
    default: python
  artifact:
    description: The name of the uploaded report, the comment and the cache. Each job of a matrix needs its own.
    default: icount
  cache:
    description: Keep counts between jobs, with the Python sources that the cases ran. `false` turns it off.
    default: "true"
  token:
    description: For the comment, and to read who accepted a regression. Empty turns both off.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 passed, 1 a regression, 2 bad usage or input, 3 no answer.
    value: ${{ steps.report.outputs.exit-code }}
  results:
    description: The folder with a.json, b.json and report.html.
    value: ${{ steps.compare.outputs.results }}

runs:
  using: composite
  steps:
    - name: Install icount and Valgrind
      id: install
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/icount-env-XXXXXX")
        "$INPUT_PYTHON" -E "$GITHUB_ACTION_PATH/action/install.py" "$GITHUB_ACTION_PATH" "$folder"
        echo "folder=$folder" >> "$GITHUB_OUTPUT"
        # At one path in every job, since conda writes that path into the program.
        valgrind=$("$GITHUB_ACTION_PATH/scripts/install-valgrind.sh" "$RUNNER_TEMP/icount-valgrind")
        echo "valgrind=$valgrind" >> "$GITHUB_OUTPUT"
        # Later steps get only the commands that the job lacks: all of bin/ would hide its own
        # python, and its baselines record its own Valgrind.
        mkdir "$folder/command"
        command -v icount > /dev/null || ln -s ../bin/icount "$folder/command"
        if ! command -v "${ICOUNT_VALGRIND:-valgrind}" > /dev/null && [ -x "$valgrind" ]; then
          ln -s "${valgrind%/*}"/{valgrind,callgrind_annotate,callgrind_control} "$folder/command"
        fi
        echo "$folder/command" >> "$GITHUB_PATH"

    - name: Name the cache of counts
      id: counts
      if: ${{ inputs.cache == 'true' }}
      shell: bash
      env:
        ICOUNT_FOLDER: ${{ steps.install.outputs.folder }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
      run: |
        "$ICOUNT_FOLDER/bin/python" -Es "$GITHUB_ACTION_PATH/action/counts.py"

    - name: Restore the counts of earlier jobs
      if: ${{ inputs.cache == 'true' }}
      uses: actions/cache/restore@v5
      with:
        path: ${{ steps.counts.outputs.path }}
        key: ${{ steps.counts.outputs.key }}
        restore-keys: ${{ steps.counts.outputs.prefix }}

    - name: Compare with the merge base
      id: compare
      shell: bash
      env:
        ICOUNT_FOLDER: ${{ steps.install.outputs.folder }}
        ICOUNT_VALGRIND: ${{ steps.install.outputs.valgrind }} # the job's own, if it names one
        INPUT_DEFINITIONS: ${{ inputs.definitions }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        "$ICOUNT_FOLDER/bin/python" -Es "$GITHUB_ACTION_PATH/action/merge_base.py"

    - name: Report
      id: report
      shell: bash
      env:
        ICOUNT_FOLDER: ${{ steps.install.outputs.folder }}
        ICOUNT_RESULTS: ${{ steps.compare.outputs.results }}
        ICOUNT_EXIT_CODE: ${{ steps.compare.outputs.exit-code }}
        INPUT_DEFINITIONS: ${{ inputs.definitions }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: |
        "$ICOUNT_FOLDER/bin/python" -Es "$GITHUB_ACTION_PATH/action/publish.py"

    - name: Upload the report
      if: ${{ !cancelled() && steps.compare.outputs.results != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.compare.outputs.results }}

    - name: Save the counts for later jobs
      if: ${{ !cancelled() && steps.counts.outputs.save == 'true' && steps.compare.outputs.counts-kept == 'true' }}
      uses: actions/cache/save@v5
      with:
        path: ${{ steps.counts.outputs.path }}
        key: ${{ steps.counts.outputs.key }}
