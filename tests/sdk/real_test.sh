# shellcheck shell=bash
# Real distributions, which are too large to keep here. ROCM_CK_TEST_TREES and ROCM_CK_TEST_WHEELS
# list them, with colons between.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"
IFS=: read -ra trees <<<"${ROCM_CK_TEST_TREES:-}"
IFS=: read -ra wheels <<<"${ROCM_CK_TEST_WHEELS:-}"
((${#trees[@]} + ${#wheels[@]} > 0)) || skip "ROCM_CK_TEST_TREES and ROCM_CK_TEST_WHEELS name nothing"

# within_memory ARGUMENT...: splits into out/.
within_memory() {
    rm -rf out
    /usr/bin/time -o peak -f %M rocm-ck split "$@" -o out --level 3
    (($(<peak) < 256 << 10)) || fail "it took $(<peak) KiB"
    rocm-ck verify out
}

for tree in "${trees[@]}"; do
    within_memory "$tree" --overlays
    # No file is lost or changed, and none that names a GPU is in another's overlay.
    while IFS= read -r -d '' file; do
        overlay=host
        [[ ! $file =~ gfx[0-9a-f]{3,4} ]] || overlay=${BASH_REMATCH[0]}
        cmp -s "$tree/$file" "out/$overlay/$file" || [[ $(rocm-ck ls --json "out/host/$file" | jq -r .format) == split ]] ||
            fail "$file is not in $overlay"
    done < <(find "$tree" -type f -printf '%P\0')
done
for wheel in "${wheels[@]}"; do
    within_memory "$wheel"
    samples check out/*
    # Debian 12's twine refuses recent metadata, the input's too.
    if twine check "$wheel" &>/dev/null; then
        twine check out/*
    else
        echo "twine refuses $wheel itself, so the output is not checked with it"
    fi
done
