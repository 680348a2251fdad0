#!/bin/sh
# A stand-in for micromamba, for the unit tests of src/install.rs.
set -eu
while [ "$1" != --prefix ]; do shift; done
prefix=$2
echo run >> "$(dirname "$prefix")/runs"
mkdir -p "$prefix/conda-meta"
touch "$prefix/conda-meta/a-tool-1.2-0.json" "$prefix/conda-meta/other-7-0.json"
sleep 0.1
[ ! -e "$(dirname "$prefix")/cut" ]
