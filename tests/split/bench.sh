#!/usr/bin/env bash
# Splits a large fat library, beside another splitter if one is given.
# usage: bench.sh BUILD_DIRECTORY FAT_LIBRARY [COMMAND...]
# In COMMAND, @IN@ is a directory with the library as stage/lib/NAME and an artifact_manifest.txt
# that lists `stage`, and @OUT@ is where to write. Objects are read back through
# ROCM_CK_TEST_KPACK_LIBRARY too, if that is set. The exit status is 1 if a target is missed.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
build=$(realpath "$1")
fat=$(realpath "$2")
name=${fat##*/}
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/in/stage/lib"
cp "$fat" "$work/in/stage/lib/"
echo stage >"$work/in/artifact_manifest.txt"
sync "$work/in/stage/lib/$name"

declare -A wall memory host packs gfx90a
bytes() { find "$1" -type f -name "$2" -printf '%s\n' | awk '{ sum += $1 } END { printf "%.0f", sum }'; }
row() { printf '%-10s %8s %8s %9s %12s %12s %12s\n' "$@"; }

# measure LABEL COMMAND...
measure() {
    local label=$1 out=$work/$1 user system
    shift
    set -- "${@//@IN@/$work/in}"
    /usr/bin/time -o "$work/time" -f '%e %U %S %M' "${@//@OUT@/$out}" >"$work/log" 2>&1 ||
        { cat "$work/log" >&2 && exit 1; }
    read -r "wall[$label]" user system "memory[$label]" <"$work/time"
    host[$label]=$(bytes "$out" "$name")
    packs[$label]=$(bytes "$out" '*.kpack')
    gfx90a[$label]=$(bytes "$out" '*_gfx90a*.kpack')
    row "$label" "${wall[$label]}" "$(awk "BEGIN { print $user + $system }")" \
        $((${memory[$label]} / 1024)) "${host[$label]}" "${packs[$label]}" "${gfx90a[$label]}"
}

# target WHAT OURS REFERENCE LARGEST_RATIO
missed=0
target() {
    awk -v what="$1" "BEGIN { ratio = $2 / $3; met = ratio <= $4
        printf \"%-42s %.4f (at most $4) %s\\n\", what, ratio, met ? \"met\" : \"MISSED\"; exit !met }" ||
        missed=1
}

echo "$name, $(stat -c %s "$fat") bytes; $(nproc) cores, load $(cut -d' ' -f1 /proc/loadavg)"
row "" "wall s" "CPU s" "peak MiB" "host file" "all packs" "gfx90a"
ours=("$build/bin/rocm-ck" split @IN@/stage -o @OUT@)
measure level3 "${ours[@]}" --level 3
measure default "${ours[@]}"
measure compact "${ours[@]}" --compact
(($# == 0)) || measure other "$@"

for library in "$build/lib/rocm_ck/compat/librocm_kpack.so.0" ${ROCM_CK_TEST_KPACK_LIBRARY:+"$ROCM_CK_TEST_KPACK_LIBRARY"}; do
    printf '%s: ' "$library"
    /usr/bin/python3 -B "$here/binaries.py" objects "$fat" "$work/default/lib/$name" "$library"
done
for label in level3 default compact; do
    target "peak memory, $label, over 256 MiB" "${memory[$label]}" 262144 1
done
if (($# > 0)); then
    target "wall time at level 3, over the other's" "${wall[level3]}" "${wall[other]}" 0.1
    target "wall time by default" "${wall[default]}" "${wall[other]}" 1
    target "host file" "${host[default]}" "${host[other]}" 1
    target "all packs by default" "${packs[default]}" "${packs[other]}" 0.92
    target "compact gfx90a pack" "${gfx90a[compact]}" "${gfx90a[other]}" 0.65
fi
exit $missed
