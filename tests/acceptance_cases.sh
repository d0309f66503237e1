#!/usr/bin/env bash
# acceptance_cases.sh CLI FILE runs one file of the acceptance cases in the reference data. 77 is the status of a skip.
set -euo pipefail

runner=${SHARDTUNE_REFERENCE_DATA:-}/cases/run
if [[ -z ${SHARDTUNE_REFERENCE_DATA:-} || ! -f $runner ]]; then
    echo "SHARDTUNE_REFERENCE_DATA names no folder with cases/" >&2
    exit 77
fi
exec python3 "$runner" "$@"
