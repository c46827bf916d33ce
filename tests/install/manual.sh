#!/usr/bin/env bash
# The installed man page and shell completion cover every command and option of the tool.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

unpack_tarballs prefix host
page=$(LC_ALL=C MANWIDTH=200 man --warnings --local-file prefix/share/man/man1/rocm-ck.1 2>warnings)
same "$(cat warnings)" ""

# shellcheck source=/dev/null
source prefix/share/bash-completion/completions/rocm-ck
completions() {
    COMP_WORDS=(rocm-ck "$@")
    COMP_CWORD=$#
    _rocm_ck rocm-ck
    echo "${COMPREPLY[*]}"
}
same "$(completions doc)" doctor
same "$(completions pack --co)" --compact
same "$(completions query --target gfx95)" gfx950
same "$(completions check --device c)" cpu
same "$(completions ls some)" ""

expect 0 'pack .* report' completions ''
for command in $output; do
    [[ $command != -* ]] || continue
    grep -qE "^ +$command( |$)" <<<"$page" || fail "the man page lacks the command $command"
    for option in $(completions "$command" --); do
        [[ $option == --output || $page == *"$option"* ]] || fail "the man page lacks $command $option"
    done
done
