#!/usr/bin/env bash
# usage: bench.sh BUILD_DIRECTORY split TREE_OR_WHEEL [COMMAND...]
#        bench.sh BUILD_DIRECTORY load FAT_LIBRARY SPLIT_LIBRARY TARGET [LIBC_DIRECTORY]
# `split` times rocm-ck at level 3, beside another splitter if one is given; in COMMAND, @OUT@ is
# where to write. `load` compares processes that only load a library, on a HIP that does nothing.
# It takes ld.so and the C and C++ libraries from LIBC_DIRECTORY, if this system's are too old.
# The exit status is 1 if a target is missed.
set -euo pipefail
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
missed=0

# target WHAT EXPRESSION LARGEST
target() {
    awk -v what="$1" "BEGIN { value = $2; met = value <= $3
        printf \"%-44s %.3f (at most $3) %s\\n\", what, value, met ? \"met\" : \"MISSED\"; exit !met }" || missed=1
}

# measure LABEL COMMAND...: sets wall, cpu and peak.
measure() {
    local user system
    rm -rf "$work/out"
    set -- "${@//@OUT@/$work/out}"
    /usr/bin/time -o "$work/time" -f '%e %U %S %M' "${@:2}" >"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
    read -r wall user system peak <"$work/time"
    cpu=$(awk "BEGIN { print $user + $system }")
    echo "$1: $wall s, $cpu s of CPU, $((peak / 1024)) MiB"
}

compare_splitters() {
    local layout=(--overlays)
    [[ -d $1 ]] || layout=()
    measure rocm-ck "$build/bin/rocm-ck" split "$1" -o @OUT@ --level 3 "${layout[@]}"
    sed -n '/^GPU /,$p' "$work/log"
    target "peak memory, MiB" "$peak / 1024" 256
    (($# > 1)) || return 0
    local our_wall=$wall our_cpu=$cpu
    measure other "${@:2}"
    awk "BEGIN { printf \"CPU time, over the other's: %.3f\\n\", $our_cpu / $cpu }"
    target "wall time, over the other's" "$our_wall / $wall" 0.2
}

# Empty functions for what the library imports from AMD's libraries, under each of their names.
write_stubs() {
    local imports name
    imports=$(readelf --dyn-syms --wide "$1" | awk '$7 == "UND" && $8 ~ /^(_*hip|roc|_Z.*(hip|roc))/ { print $8 }')
    awk -F@ '{ print "void* " $1 "(void* first) { return first; }" }' <<<"$imports" >"$work/stub.c"
    awk -F@ 'NF > 1 { list[$2] = list[$2] $1 "; " } END { for (v in list) print v " { " list[v] "};" }' \
        <<<"$imports" >"$work/stub.map"
    for name in $(readelf --dynamic "$1" | grep -oE '\[lib(amd|hip|roc)[^]]*' | tr -d '['); do
        cc -shared -fPIC "$work/stub.c" "-Wl,--version-script=$work/stub.map,-soname,$name" -o "$work/$name"
    done
}

compare_loading() {
    write_stubs "$1"
    cat >"$work/load.c" <<'C'
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char** arguments) {
    char line[256];
    if (!dlopen(arguments[1], RTLD_NOW))
        return fprintf(stderr, "%s\n", dlerror()), 1;
    for (FILE* status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);)
        if (sscanf(line, "RssAnon: %d", &count) == 1)
            printf("%d\n", count);
}
C
    cc "$work/load.c" -ldl -o "$work/load" ${4:+"-Wl,--dynamic-linker=$4/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$4"}
    # In turns, so that both meet the same load on the machine.
    LD_LIBRARY_PATH=$work:$build/lib ROCM_CK_SHIM_TARGETS=$3 /usr/bin/python3 - "$work/load" "$1" "$2" >"$work/medians" <<'PYTHON'
import statistics, subprocess, sys, time
runs = {library: [] for library in sys.argv[2:]}
for _ in range(200):
    for library, results in runs.items():
        start = time.perf_counter()
        memory = int(subprocess.check_output([sys.argv[1], library]))
        results.append((1000 * (time.perf_counter() - start), memory / 1024))
print(*(f"{statistics.median(column):.2f}" for results in runs.values() for column in zip(*results)))
PYTHON
    local fat_time fat_memory split_time split_memory
    read -r fat_time fat_memory split_time split_memory <"$work/medians"
    echo "fat: $fat_time ms, $fat_memory MiB; split: $split_time ms, $split_memory MiB"
    target "more private memory, MiB" "$split_memory - $fat_memory" 10
    target "start-up time, over the fat library's" "$split_time / $fat_time" 1.1
}

echo "$(nproc) cores, load $(cut -d' ' -f1 /proc/loadavg)"
case $2 in
split) compare_splitters "${@:3}" ;;
load) compare_loading "${@:3}" ;;
*) sed -n '2,7s/^# //p' "$0" >&2 && exit 2 ;;
esac
exit $missed
