#compdef brisk
# Completes brisk's command line in zsh. The candidates come from `brisk completion words`.

_brisk() {
    local program=${(Q)words[1]} line
    local -a lines candidates

    lines=("${(@f)$(${program/#\~\//$HOME/} completion words "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
    for line in "${(@)lines[2,-1]}"; do
        if [[ $line == *$'\t'?* ]]; then
            candidates+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}")
        else
            candidates+=("${${line%%$'\t'*}//:/\\:}")
        fi
    done
    _describe -t words word candidates && return
    compset -P '--[^=]#='
    case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
    commands) _command_names -e ;;
    *) return 1 ;;
    esac
}

# As a file named _brisk in $fpath this is the function's first call; otherwise it was sourced.
if [[ $funcstack[1] == _brisk ]]; then _brisk "$@"; else compdef _brisk brisk; fi
