# shellcheck shell=bash
# On this machine's HIP and GPU, a program with a kernel database gives the same output fat, from
# overlays, from .deb files and from wheels.
library_path=${LD_LIBRARY_PATH:-}
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"
unset ROCM_CK_SYSROOT
target=$(rocm-ck devices --json | jq -r 'first(.devices[] | select(.backend == "hip") | .target)')
[[ -n $target ]] || skip "there is no AMD GPU"
target=${target%%:*}
hip=${ROCM_CK_HIP_LIBRARY:-$("$CLANG" -print-file-name=libamdhip64.so)}
# Only the program gets what the runtime needs.
preload=${LD_PRELOAD:-}
unset LD_LIBRARY_PATH LD_PRELOAD
solve() { LD_PRELOAD=$preload LD_LIBRARY_PATH=${hip%/*}${library_path:+:$library_path} "$1/bin/solve" "$target"; }

mkdir -p files/solver/{bin,library}
source_file=$SOURCE/tests/sdk/solver.hip.in
for gpu in "$target" gfx900 gfx1010; do
    compile_kernel "$gpu" "$source_file" "files/solver/library/scale_$gpu.hsaco" -DDATABASE
done
"$CLANG" -x hip -O1 -fPIC -nogpuinc -nogpulib -mcode-object-version=5 --offload-arch={"$target",gfx900,gfx1010} \
    -c "$source_file" -o solve.o
link_with_hip files/solver/bin/solve solve.o -Wl,--allow-shlib-undefined
wanted="sum $((3 * 63 * 64 * 127 / 6))"
prints "$wanted" solve files/solver

rocm-ck split files/solver -o overlays --overlays "--link-shim=$shim" --compact --debug-pack solver.kdebug
install_overlays installed overlays/{host,"$target"}
same "$(files_in installed)" ".kpack/solver_$target.kpack bin/solve library/scale_$target.hsaco"
prints "$wanted" solve installed

samples wheel files solver-1.0-py3-none-linux_x86_64.whl
rocm-ck split solver-*.whl -o wheels
new_environment env
pip_in env install --find-links wheels solver
expect 1 "pip install 'solver\[device-$target\]" solve env/lib/*/site-packages/solver
pip_in env install --find-links wheels "solver[device-$target]"
prints "$wanted" solve env/lib/*/site-packages/solver

for component in rocm-ck{,-libs,-dev}; do
    cmake --install "$BUILD" --prefix "$PWD/prefix" --component "$component" >/dev/null
done
rocm-ck split files/solver -o project/tree "--link-shim=$shim"
echo MIT >project/COPYING
cat >project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(solver VERSION 1.0 LANGUAGES C DESCRIPTION "A solver")
find_package(rocm_ck REQUIRED)
rocm_ck_add_packages(solver TREE tree MAINTAINER "N <n@example.invalid>" LICENSE_NAME MIT LICENSE_FILE COPYING)
END
cmake -S project -B build "-DCMAKE_PREFIX_PATH=$PWD/prefix" >/dev/null
cpack --config build/CPackConfig.cmake -G DEB -B "$PWD/debs" >/dev/null
for package in solver "solver-$target"; do
    dpkg-deb --extract debs/"$package"_*.deb root
done
same "$(files_in root/usr/lib/solver)" "$(files_in installed)"
prints "$wanted" solve root/usr/lib/solver
