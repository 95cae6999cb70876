#!/bin/sh
# Measures a small library, then a copy with one needless clone(), and catches the difference.
set -eu
cd "$(dirname "$0")/../.."
demo=examples/demo out=build/demo

show() { printf '\n$ %s\n' "$*"; "$@"; }

show icount run $demo/suite.yaml --env PYTHONPATH=$demo/old --budget 15s -o $out/old.json
show icount run $demo/suite.yaml --env PYTHONPATH=$demo/new --budget 15s -o $out/new.json
show icount compare $out/old.json $out/new.json && status=0 || status=$?
if [ "$status" != 1 ]; then
    echo "Expected exit code 1, a regression, but got $status." >&2
    exit 1
fi
show icount report $out/new.json --against $out/old.json -o $out/report.html
printf '\nThe regression was caught: compare exited with 1. Open %s to look around.\n' $out/report.html
show icount explain $out/new.json normalise --against $out/old.json
