#!/bin/sh
# Installs the programs that are missing: Valgrind, with `test` those that only tests use, and with
# `pythons` a torch on each other Python that icount supports.
# conda-forge's go into .tools, which the Makefile puts at the end of PATH.
set -eu
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
PATH="$PATH:$tools/bin"

have() { command -v "$1" >/dev/null; }

from_conda() {
    prefix=${prefix:-$tools}
    for manager in micromamba mamba conda; do
        have $manager || continue
        [ -d "$prefix/conda-meta" ] && verb=install || verb=create
        echo "Installing $* from conda-forge"
        $manager $verb --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >/dev/null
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
    { have firefox-esr || have firefox || from_debian firefox-esr || from_conda firefox; } &&
        { have geckodriver || from_conda geckodriver; } ||
        echo "The tests of the HTML page need Firefox. Run: conda install -c conda-forge firefox geckodriver"
fi

if [ "${1:-}" = pythons ]; then
    for pair in 3.10:2.10.0 3.12:2.13.0 3.13:2.14.1; do
        python=${pair%:*} prefix="$tools/python-${pair%:*}"
        [ -x "$prefix/bin/python" ] || from_conda "python=$python" "pytorch-cpu=${pair#*:}" ||
            echo "No torch for Python $python from conda-forge: its test will be skipped."
    done
fi
