# Completes brisk's command line in fish. The candidates come from `brisk completion words`.

function __brisk_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    command -q $program; or return
    set -l lines ($program completion words $words[2..] "$word" 2>/dev/null)

    if set -q lines[2]
        printf '%s\n' $lines[2..]
        return
    end
    set -l option (string match -r -- '^--[^=]*=' "$word")
    set -l value (string replace -r -- '^--[^=]*=' '' "$word")
    switch "$lines[1]"
        case files
            printf '%s\n' "$option"(__fish_complete_path "$value")
        case folders
            printf '%s\n' "$option"(__fish_complete_directories "$value")
        case commands
            complete -C "$value"
    end
end

complete -c brisk -f -a '(__brisk_complete)'
