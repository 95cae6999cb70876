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
    description: The interpreter that has torch and pip. icount is installed into it.
    default: python
  artifact:
    description: The name of the uploaded report. Each job of a matrix needs its own.
    default: icount

outputs:
  exit-code:
    description: 0 passed, 1 a regression, 2 bad usage or input, 3 no answer.
    value: ${{ steps.compare.outputs.exit-code }}
  results:
    description: The folder with a.json, b.json and report.html.
    value: ${{ steps.compare.outputs.results }}

runs:
  using: composite
  steps:
    - name: Install icount and Valgrind
      shell: bash
      env:
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        "$INPUT_PYTHON" -m pip install --quiet "$GITHUB_ACTION_PATH"
        if ! command -v "${ICOUNT_VALGRIND:-valgrind}" > /dev/null; then
          as_root=()
          [ "$(id -u)" = 0 ] || as_root=(sudo)
          "${as_root[@]}" apt-get update -qq
          "${as_root[@]}" apt-get install -qq -y valgrind
        fi

    - name: Compare with the merge base
      id: compare
      shell: bash
      env:
        INPUT_DEFINITIONS: ${{ inputs.definitions }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_PYTHON: ${{ inputs.python }}
      run: |
        results=$(mktemp -d "$RUNNER_TEMP/icount-XXXXXX")
        echo "results=$results" >> "$GITHUB_OUTPUT"

        refuse() { echo "error: $1" >&2; return 2; }
        compare() {
          local base words
          base=$(git merge-base -- "$INPUT_BASE" HEAD) ||
            refuse "HEAD has no merge base with '$INPUT_BASE'. Check out with fetch-depth: 0, and set base outside a pull request" || return
          [ "$base" != "$(git rev-parse HEAD)" ] ||
            refuse "HEAD is already part of '$INPUT_BASE', so there is nothing to compare" || return
          # Split as a shell would, but expand and run nothing.
          "$INPUT_PYTHON" -c 'import shlex, sys; print(*shlex.split(sys.argv[1]), "", sep="\0", end="")' \
            "$INPUT_DEFINITIONS $INPUT_ARGS" > "$results.words" ||
            refuse "cannot split definitions and args: is a quote never closed?" || return
          mapfile -d '' words < "$results.words"
          "$INPUT_PYTHON" -m icount ab "${words[@]}" --git "$base" HEAD --build="$INPUT_BUILD" \
            --format markdown -o "$results" > "$results/summary.md"
        }
        code=0
        compare 2>&1 | tee "$results/log.txt" || code=${PIPESTATUS[0]}
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"

        if [ -s "$results/summary.md" ]; then
          tee -a "$GITHUB_STEP_SUMMARY" < "$results/summary.md"
        else
          printf '### icount gave no answer\n\n' >> "$GITHUB_STEP_SUMMARY"
          tail -n 40 "$results/log.txt" | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
        fi
        if [ -f "$results/b.json" ]; then
          # The runs remember --threshold and --gate, but not these.
          mapfile -d '' words < "$results.words"
          judging=()
          for i in "${!words[@]}"; do
            case ${words[i]} in
              --accept | --fail-on) judging+=("${words[@]:i:2}") ;;
              --accept=* | --fail-on=*) judging+=("${words[i]}") ;;
            esac
          done
          "$INPUT_PYTHON" -m icount report "$results/b.json" --against "$results/a.json" \
            "${judging[@]}" -o "$results/report.html" || echo "::warning::icount wrote no report"
        fi
        exit "$code"

    - name: Upload the report
      if: ${{ !cancelled() && steps.compare.outputs.results != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.compare.outputs.results }}
