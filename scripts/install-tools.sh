#!/bin/sh
# Installs the programs that are missing: Valgrind, and with `test` those that only tests use.
# conda-forge's go into .tools, which the Makefile puts at the end of PATH.
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
PATH="$PATH:$tools/bin"

have() { command -v "$1" >/dev/null; }

from_conda() {
    for manager in micromamba mamba conda; do
        have $manager || continue
        [ -d "$tools/conda-meta" ] && verb=install || verb=create
        echo "Installing $* from conda-forge"
        $manager $verb --quiet --yes --prefix "$tools" --override-channels -c conda-forge "$@" >/dev/null
        return
    done
    return 1
}

from_debian() {
    have apt-get || return 1
    [ "$(id -u)" = 0 ] && as_root="" || as_root="sudo -n"
    $as_root true 2>/dev/null || return 1
    echo "Installing $* with apt-get"
    $as_root apt-get -qq update &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "$@" >/dev/null
}

if ! { have valgrind || from_conda valgrind || from_debian valgrind; }; then
    echo "Valgrind is missing. Install it, then try again:" >&2
    echo "    sudo apt-get install valgrind    or    conda install -c conda-forge valgrind" >&2
    exit 1
fi

if [ "${1:-}" = test ]; then
    [ -x "$tools/bin/actionlint" ] || from_conda valgrind actionlint shellcheck ||
        echo "No micromamba or conda: the tests of the newest Valgrind and of actionlint will be skipped."
    have chromedriver || from_debian chromium chromium-driver ||
        echo "The tests of the HTML page need Chromium. Run: sudo apt-get install chromium chromium-driver"
fi
