# shellcheck shell=bash
# Completion for skua. Commands, options and rows come from the program itself.

_skua() {
    local skua=${COMP_WORDS[0]} command=${COMP_WORDS[1]}
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices=
    if ((COMP_CWORD == 1)); then
        choices=$("$skua" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
    elif [[ $word == -* ]]; then
        choices=$("$skua" "$command" --help 2>/dev/null | awk '/^  --/ { print $1 }')
    elif [[ $previous == --sort ]]; then
        choices="kind stream state in out backlog lost channel"
    elif [[ $command == bench && ($previous != --* || $previous == --json) ]]; then
        choices=$("$skua" bench --list 2>/dev/null | awk '{ print $1 }')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _skua skua
