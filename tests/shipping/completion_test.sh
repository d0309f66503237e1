#!/usr/bin/env bash
# Installs with CMake, and asks both shells for completions.
source "$(dirname "$0")/common.sh"

cmake --install "$build_folder" --prefix "$scratch/prefix" >/dev/null
PATH=$scratch/prefix/bin:$PATH
touch tune.json

# expect_in_bash COMPLETIONS WORD...
expect_in_bash() {
    COMP_WORDS=("${@:2}")
    COMP_CWORD=$(($# - 2))
    _shardtune
    [[ ${COMPREPLY[*]} == "$1" ]] || fail "bash completed '${*:2}' with '${COMPREPLY[*]}', not '$1'"
}

# shellcheck source=packaging/completion/shardtune.bash
source prefix/share/bash-completion/completions/shardtune-cli
expect_in_bash 'plan' shardtune-cli pl
expect_in_bash 'bench' shardtune-cli --db results.db comm be
expect_in_bash '--max-bytes' shardtune-cli comm bench --cpu --max
expect_in_bash 'table csv json' shardtune-cli runs --format ''
expect_in_bash '' shardtune-cli plan ''
expect_in_bash '' shardtune-cli --db ''
expect_in_bash '' shardtune-cli run tune.json -- train.py --d
if [[ -x prefix/bin/shardtune ]]; then
    expect_in_bash '--screenshot' shardtune --scr
fi

# zsh completes only on a terminal. The line is typed with its tabs, and then turned into an echo.
type_in_zsh() {
    timeout 60 zsh -fs -- "$1" <<'ZSH'
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'bindkey -e; fpath+=($PWD/prefix/share/zsh/site-functions); autoload compinit; compinit -uD; echo re""ady'
zpty -r shell seen '*ready*'
zpty -w shell "$1"$'\C-aecho li""ne: \C-e "en"d'
zpty -r shell seen '*line:*end*'
print -r -- $seen
ZSH
}
expect_output 'line: shardtune-cli comm bench tune.json --format json end' \
    type_in_zsh $'shardtune-cli comm be\ttu\t--form\tj\t'
[[ ! -e results.db && ! -e data ]] || fail "completing a line ran it"
