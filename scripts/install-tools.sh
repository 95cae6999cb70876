#!/bin/sh
# Installs the programs that are missing: a recent Valgrind, with `test` those that only tests use,
# and with `pythons` each other Python that icount supports, one for ARM, and its dependencies at
# their oldest and newest.
# conda-forge's go into .tools, which the Makefile puts at the end of PATH. So most tests count with
# the system's Valgrind, and one compares it with conda-forge's.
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
        $manager "$verb" --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$@" >/dev/null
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

"$(dirname "$0")/install-valgrind.sh" "$tools" >/dev/null

if [ "${1:-}" = test ]; then
    [ -x "$tools/bin/actionlint" ] || from_conda valgrind actionlint shellcheck ||
        echo "No micromamba or conda: the tests of the newest Valgrind and of actionlint will be skipped."
    have chromedriver || from_debian chromium chromium-driver ||
        echo "The tests of the HTML page need Chromium. Run: sudo apt-get install chromium chromium-driver"
    { have firefox-esr || have firefox || from_debian firefox-esr || from_conda firefox; } &&
        { have geckodriver || from_conda geckodriver; } ||
        echo "The tests of the HTML page need Firefox. Run: conda install -c conda-forge firefox geckodriver"
fi

python_with() {
    prefix="$tools/python-$1"
    shift
    [ -x "$prefix/bin/pytest" ] || from_conda "$@" pytest ||
        echo "No $* from conda-forge: its tests will be skipped."
}

oldest_dependencies() {
    prefix="$tools/python-oldest" wanted="${tools%/*}/requirements-oldest.txt"
    cmp -s "$wanted" "$prefix/requirements.txt" && return
    from_conda python=3.10 "pytorch-cpu=$(sed -n 's/^torch==//p' "$wanted")" pip &&
        grep -v '^torch==' "$wanted" | "$prefix/bin/python" -m pip install --quiet -r /dev/stdin &&
        cp "$wanted" "$prefix/requirements.txt"
}

newest_dependencies() {
    prefix="$tools/python-newest"
    [ -x "$prefix/bin/pytest" ] && return
    from_conda "python=$1" pip &&
        sed -e '/^torch==/d' -e 's/==.*//' "${tools%/*}/requirements-oldest.txt" |
        "$prefix/bin/python" -m pip install --quiet --only-binary :all: -r /dev/stdin
}

# Debian's packages are only unpacked: this changes nothing in the system's own lists.
for_arm() {
    prefix="$tools/python-aarch64" state=$(mktemp -d)
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    set -- -qq -o Dir::State="$state" -o Dir::State::Status=/dev/null -o Dir::Cache="$state" \
        -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
    have apt-get && apt-get "$@" update &&
        apt-get "$@" install --download-only --no-install-recommends python3 valgrind >/dev/null &&
        mkdir "$state/root" &&
        find "$state/archives" -name '*.deb' -exec dpkg-deb -x {} "$state/root" ';' &&
        mv "$state/root" "$prefix"
    rm -rf "$state"
    [ -d "$prefix" ]
}

if [ "${1:-}" = pythons ]; then
    python_with 3.10 python=3.10 pytorch-cpu=2.10.0
    python_with 3.12 python=3.12 pytorch-cpu=2.13.0
    python_with 3.13 python=3.13 pytorch-cpu=2.14.1
    python_with 3.14 'python=3.14.*=*_cp314'
    python_with 3.14t 'python=3.14.*=*_cp314t'
    python_with 3.15 'python=3.15.*=*_cp315'
    oldest_dependencies || echo "The oldest dependencies could not be installed."
    newest_dependencies '3.15.*=*_cp315' || echo "The newest dependencies could not be installed."
    { have qemu-aarch64 || from_debian qemu-user; } && { [ -d "$tools/python-aarch64" ] || for_arm; } ||
        echo "No qemu-user, or no Debian packages for arm64: the test of aarch64 will be skipped."
fi
