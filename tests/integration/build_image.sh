#!/usr/bin/env bash
# Builds the Apptainer image $1 from this machine's sh and cat, so that no registry is needed.
set -euo pipefail

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
for program in /bin/sh /bin/cat; do
    { echo "$program"; ldd "$program" | grep -o '/[^ ]*'; } | xargs cp --dereference --parents --target-directory "$root"
done
mkdir "$root/etc"
touch "$root"/etc/{passwd,group}
echo test-image >"$root/image-name"
apptainer --quiet build "$1" "$root"
