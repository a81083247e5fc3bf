#!/bin/sh
# newest.sh FOLDER VERSION REQUIREMENT...: a Python from conda-forge. Needs micromamba.
# Its last line is the command that starts that Python.
set -eu
mkdir -p "$1"
work=$(cd "$1" && pwd) version=$2
shift 2

# The build is named, since there is also a free-threaded one.
micromamba create -q -y -p "$work/env" -c conda-forge \
    "python=$version.*=*_cp$(echo "$version" | tr -d .)" pip >&2
"$work/env/bin/python" -m pip install --quiet --no-compile --only-binary=:all: "$@" >&2
echo "$work/env/bin/python"
