#!/bin/sh
# Prints the Valgrind to count with, having installed it if need be: `install-valgrind.sh PREFIX`.
# That is $ICOUNT_VALGRIND, else a recent one on PATH, else conda-forge's in PREFIX, else the system's.
set -eu
prefix=$1
# Pinned, because baselines and kept counts record the version.
pinned=3.27.1
# The oldest that was measured to be fast on large kernels, as in icount/workflows/doctor.py.
fast=3.27

have() { command -v "$1" >/dev/null; }

is_recent() {
    version=$("$1" --version 2>/dev/null | sed -n 's/^valgrind-//p')
    [ -n "$version" ] && printf '%s\n' $fast "$version" | sort -C -V
}

from_conda() {
    # GitHub's runners name their Miniconda in $CONDA.
    for manager in micromamba mamba conda ${CONDA:+"$CONDA/bin/conda"}; do
        have "$manager" || continue
        [ -d "$prefix/conda-meta" ] && verb=install || verb=create
        echo "Installing Valgrind $pinned from conda-forge" >&2
        "$manager" "$verb" --quiet --yes --prefix "$prefix" --override-channels -c conda-forge \
            valgrind=$pinned >/dev/null && is_recent "$prefix/bin/valgrind" && return
    done
    return 1
}

from_debian() {
    have apt-get || return 1
    [ "$(id -u)" = 0 ] && as_root="" || as_root="sudo -n"
    echo "Installing Valgrind with apt-get" >&2
    $as_root apt-get -qq update >&2 &&
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends valgrind >/dev/null
}

if [ -n "${ICOUNT_VALGRIND:-}" ]; then
    # Naming the system's is how a job keeps it. icount itself reports one that stays missing.
    case $ICOUNT_VALGRIND in
    valgrind | /usr/bin/valgrind) have "$ICOUNT_VALGRIND" || from_debian || true ;;
    esac
    printf '%s\n' "$ICOUNT_VALGRIND"
elif is_recent valgrind; then
    command -v valgrind
elif is_recent "$prefix/bin/valgrind" || from_conda; then
    printf '%s\n' "$prefix/bin/valgrind"
elif have valgrind || from_debian; then
    is_recent valgrind ||
        echo "This Valgrind may count large kernels slowly. With micromamba or conda on PATH, $pinned is installed." >&2
    command -v valgrind
else
    echo "Valgrind is missing. Install it, then try again:" >&2
    echo "    conda install -c conda-forge valgrind    or, older and slower,    sudo apt-get install valgrind" >&2
    exit 1
fi
