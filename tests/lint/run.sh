#!/usr/bin/env bash
# usage: run.sh BUILD_DIRECTORY [FILE...]    Without files, checks the whole project.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$1
shift
if (($# > 0)); then
    files=("$@")
else
    mapfile -t files < <(find . \( -name build -o -name .git \) -prune -o -type f -printf '%P\n' | sort)
fi
matching() { printf '%s\n' "${files[@]}" | grep -E "$1" || true; }
each() { xargs -d '\n' --no-run-if-empty "$@"; }

# Debian 12 has no ruff. Without one on the PATH, conda-forge's is put in the build directory.
find_ruff() {
    command -v ruff && return
    if [[ ! -x $build/ruff/bin/ruff ]]; then
        command -v micromamba >/dev/null || { echo "lint needs ruff, or micromamba to install it" >&2; return 1; }
        micromamba create -y -q -p "$PWD/$build/ruff" -c conda-forge ruff >&2
    fi
    echo "$build/ruff/bin/ruff"
}

echo "clang-format"
matching '\.(cpp|hpp|c|h|hip)$' | each clang-format-22 --dry-run --Werror
echo "shellcheck"
matching '\.sh$|^dev$|^\.ci/run$' | each shellcheck --external-sources --source-path=SCRIPTDIR
echo "ruff, mypy"
ruff=$(find_ruff)
matching '\.py$' | each "$ruff" check --quiet --no-cache
matching '\.py$' | each "$ruff" format --check --quiet --no-cache
matching '\.py$' | { grep -v '^tests/' || true; } | each mypy --cache-dir="$build/mypy"

echo "clang-tidy"
# libstdc++ 12's own stable_sort uses a deprecated function.
tidy=(-n 1 -P "$(nproc)" clang-tidy-22 --quiet --extra-arg=-Wno-unknown-warning-option
    --extra-arg=-Wno-deprecated-declarations)
in_build() { grep "$@" -F -x -f <(jq -r '.[].file' "$build/compile_commands.json" | sed "s|^$PWD/||") || true; }
matching '\.(cpp|c)$' | in_build | each "${tidy[@]}" -p "$build"
# Sources that the tests compile for themselves, and kernels, which are read as `cpu` code.
gpu_only='__attribute__\(\(global\)\)'
includes=(-Irocm_ck/include -Idevice/include -Ihost -Ihost/include -Ihost/compat/include -Itests -Irocm_ck/tests)
{ matching '\.cpp$' | in_build -v; matching '\.hip$'; } |
    { each grep -LE "<hip/hip_runtime.h>|$gpu_only" || true; } |
    each -P "$(nproc)" -I{} clang-tidy-22 --quiet {} -- -x c++ -std=c++20 -DFIXED -fconstexpr-steps=100000000 "${includes[@]}"
matching '\.hip$' | { each grep -lE "$gpu_only" || true; } |
    each -I{} clang-tidy-22 --quiet {} -- -x hip -nogpuinc -nogpulib --cuda-device-only --offload-arch=gfx942
echo "lint passed"
