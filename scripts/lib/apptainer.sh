# shellcheck shell=bash
# Apptainer for the container test. Debian 12 has none, so it comes from conda-forge. It needs scripts/lib/python.sh.

# Puts it on the PATH unless one is there. Without any conda it does nothing, and that test is skipped.
use_apptainer() {
    local version=1.4 conda
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/shardtune/apptainer-$version
    if command -v apptainer >/dev/null || ! conda=$(find_conda); then
        return 0
    fi
    if [[ ! -e $folder/ready ]]; then
        rm -rf "$folder"
        "$conda" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge \
            "apptainer=$version" >&2
        touch "$folder/ready"
    fi
    export PATH=$PATH:$folder/bin
}
