# Completes brisk's command line in bash. The candidates come from `brisk completion words`.
# shellcheck shell=bash

_brisk() {
    local line=${COMP_LINE:0:COMP_POINT} words=() word index otherwise candidate

    # Bash splits words at = and : too, so those that no space divides are joined again.
    for ((index = 0; index <= COMP_CWORD; index++)); do
        if ((index == 0)) || [[ $line == [[:space:]]* ]]; then words+=(""); fi
        line=${line#"${line%%[![:space:]]*}"}
        word=${COMP_WORDS[index]}
        ((index < COMP_CWORD)) || word=$line
        words[${#words[@]} - 1]+=$word
        line=${line:${#word}}
    done
    word=${words[${#words[@]} - 1]}
    local kept=${word%"$2"}

    COMPREPLY=()
    {
        read -r otherwise
        while IFS=$'\t' read -r candidate _; do COMPREPLY+=("${candidate#"$kept"}"); done
    } < <("${words[0]/#\~\//$HOME/}" completion words "${words[@]:1}" 2>/dev/null)

    ((${#COMPREPLY[@]} == 0)) || return 0
    case $otherwise in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    commands) compopt -o filenames; mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    esac
}

complete -F _brisk brisk
