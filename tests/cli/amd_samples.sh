#!/usr/bin/env bash
# Packs written by AMD's tool. They are not part of this project.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
samples=${ROCM_CK_AMD_SAMPLES:-$SOURCE/../shared/samples}
[[ -f $samples/contents.tsv ]] || skip "set ROCM_CK_AMD_SAMPLES to a directory of packs and their contents.tsv"
checked=0
while IFS=$'\t' read -r file name target _ hash; do
    expect 0 '' rocm-ck extract "$samples/$file" -o "$file"
    same "$(sha256sum <"$file/$target/$name.co")" "$hash  -"
    checked=$((checked + 1))
done < <(tail -n +2 "$samples/contents.tsv")
((checked > 0)) || fail "contents.tsv lists nothing"
