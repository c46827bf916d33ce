# shellcheck shell=bash
# Bash completion for rocm-ck. Commands and options are read from --help, so they cannot drift.
_rocm_ck() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words word
    local targets="@all_targets@"
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        words="--help --version $("$1" --help 2>/dev/null |
            sed -n '/^Subcommands:/I,$s/^  \([a-z][a-z-]*\) .*/\1/p')"
    elif [[ $previous == --target || $previous == --keep ]]; then
        words=$targets
    elif [[ $previous == --device ]]; then
        words=$("$1" devices 2>/dev/null | sed '1d; s/ .*//')
    elif [[ $current == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -nE 's/^  (-., ?)?(--[a-z-]+).*/\2/p')
    else
        return 0 # file names, by `-o default`
    fi
    for word in $words; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$word")
    done
}
complete -o default -F _rocm_ck rocm-ck
