# shellcheck shell=bash
# Completes shardtune and shardtune-cli in bash.

_shardtune_next_words=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../../shardtune/next-words

_shardtune() {
    local words
    words=$("$_shardtune_next_words" "${COMP_WORDS[0]/#\~/$HOME}" "${COMP_WORDS[@]:1:COMP_CWORD}")
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}")
}

complete -o default -F _shardtune shardtune shardtune-cli
