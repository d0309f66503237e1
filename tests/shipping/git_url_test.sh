#!/usr/bin/env bash
# Clones what is committed, and runs the README's first command from outside the clone.
source "$(dirname "$0")/common.sh"
git -C "$source_folder" rev-parse --git-dir >/dev/null || skip "this needs a git checkout"

git clone --quiet "file://$source_folder" shardtune
# With the flags of the build under test, ccache has every object.
if grep -q '^SHARDTUNE_WERROR:BOOL=ON' "$build_folder/CMakeCache.txt"; then
    export CI=true
else
    unset CI
fi
# CMake would prefer the libraries of the integration tests' Python environment to the system's.
PATH=${PATH#*/shardtune/python/bin:}
mkdir elsewhere
cd elsewhere
expect_output '^Winner' ../shardtune/scripts/run
