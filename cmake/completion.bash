# shellcheck shell=bash
# Bash completion for clcc and clcc-run. The words come from the commands themselves; anything else is a file.
_clcc() {
    local program=$1 word=$2 previous=$3 words help
    help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || help=$("$program" --help)
    if [[ $word = -* ]]; then
        words=$(grep -oE '^ +(-[a-z], )?--[a-z0-9-]+' <<<"$help" | grep -oE -- '--.*')
    elif [[ $previous = -t || $previous = --target ]]; then
        words="native $("$program" targets | grep -oE '^[a-z0-9]+')"
    elif [[ $help =~ "$previous "([a-z0-9]+(\|[a-z0-9]+)+) ]]; then
        words=${BASH_REMATCH[1]//|/ }
    elif ((COMP_CWORD == 1)); then
        words=$("$program" --help | sed -nE 's/^  clcc ([a-z]+)  .*/\1/p')
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word"; compgen -f -- "$word")
        return
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _clcc clcc clcc-run
