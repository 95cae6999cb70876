name: icount rerun
description: Run a pull request's failed icount job again, once a comment accepts its regression.

inputs:
  token:
    description: It needs to write actions and pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      env:
        INPUT_TOKEN: ${{ inputs.token }}
      run: python3 -Es "$GITHUB_ACTION_PATH/../rerun.py"
