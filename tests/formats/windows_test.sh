# shellcheck shell=bash
# usage: windows_test.sh [wine]
# Windows binaries from clang and lld-link. With `wine`, they also run, against a stand-in HIP that
# finds split code through rocm_kpack.dll.
# shellcheck source=common.sh
source "$SOURCE/tests/formats/common.sh"
in_wine=${1:-}
pe_files() { /usr/bin/python3 -B "$formats/pe_files.py" "$@"; }
windows=(--target=x86_64-pc-windows-msvc -fno-PIC)
llvm=$(dirname "$(realpath "$(command -v "$CLANG")")")

if [[ -n $in_wine ]]; then
    for tool in wine x86_64-w64-mingw32-g++-posix micromamba; do
        command -v $tool >/dev/null || skip "$tool is not installed"
    done
    kept=$BUILD/tests/formats/windows
    [[ -d $kept/zstd ]] || micromamba create -qy -p "$kept/zstd" --platform win-64 -c conda-forge --no-deps zstd
    cmake -S "$SOURCE/host/compat/windows" -B "$kept/reader" -G Ninja --toolchain mingw.cmake --log-level=WARNING --no-warn-unused-cli \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS=-Werror -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
        "-DCMAKE_PREFIX_PATH=$kept/zstd/Library"
    cmake --build "$kept/reader"
    # Only here can the linter see Windows' headers.
    for file in "$SOURCE"/host/compat/windows/*.cpp; do
        "$llvm/clang-tidy" --quiet -p "$kept/reader" --extra-arg=-Wno-deprecated-declarations "$file"
    done
    mkdir system
    cp "$kept/reader/rocm_kpack.dll" "$kept/zstd/Library/bin/zstd.dll" system/
    x86_64-w64-mingw32-gcc-posix -O1 -shared -DKPACK "-I$SOURCE/host/compat/include" -o system/gpu.dll \
        -x c "$formats/program/stand_in.c.in" -x none system/rocm_kpack.dll
    export WINEPREFIX=$kept/wine WINEPATH=$PWD/system WINEDEBUG=-all LC_ALL=C.UTF-8
    export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
    wineboot -i >/dev/null 2>&1
    trap 'wineserver -k || true; rm -rf "$scratch"' EXIT
fi

# import_library DLL NAME...
import_library() {
    printf '%s\n' "LIBRARY $1.dll" EXPORTS "${@:2}" >"$1.def"
    "$llvm/lld-link" -machine:x64 "-def:$1.def" "-out:$1.lib"
}
import_library msvcrt printf exit memset memcpy
# shellcheck disable=SC2046 # a list
import_library gpu $(grep -oP '^\S+ \K_*(hip|cuda)\w+' "$formats/program/stand_in.c.in")
"$CLANG" "${windows[0]}" -x c -O1 -c "$formats/program/windows_start.c.in" -o exe.obj
"$CLANG" "${windows[0]}" -x c -O1 -c "$formats/program/windows_start.c.in" -o dll.obj -DDLL
for n in 1 2 3; do
    compile_unit $n unit$n.obj "${windows[@]}" --offload-arch={gfx90a:xnack-,gfx1100}
done
units=(unit{1,2,3}.obj)
dll=(-dll dll.obj -export:unit{1,2,3} -implib:units.lib)
link_pe() { "$llvm/lld-link" -nodefaultlib -entry:start -subsystem:console "-out:$1" "${@:2}" gpu.lib msvcrt.lib; }
link_pe units.dll "${dll[@]}" "${units[@]}"
link_pe user.exe exe.obj units.lib
mv units.dll library.dll

# run DIRECTORY NAME
run() {
    [[ $2 == *.exe ]] || cp user.exe "$1/"
    wine "$1/${2/units.dll/user.exe}" | tr -d '\r'
}

# check NAME LINK_ARGUMENT...
check() {
    local form
    echo "$*"
    rm -rf fat split pruned
    mkdir fat
    link_pe "fat/$1" "${@:2}"
    rocm-ck split "fat/$1" -o split --link-shim >/dev/null
    rocm-ck prune "fat/$1" -o "pruned/$1" --keep gfx1100 >/dev/null
    same "$(listed "pruned/$1")" "0=gfx1100 1=gfx1100 2=gfx1100"
    expect 0 '^6 objects came back' pe_files objects "fat/$1" "split/$1" "$kpack"
    for form in split pruned; do
        pe_files check "fat/$1" "$form/$1"
        [[ -z $in_wine ]] || prints "$(run fat "$1")" run $form "$1"
    done
    [[ -z $in_wine ]] || expect 0 '(ran gfx1100.*){3}' run fat "$1"
}
export STAND_IN_GPU=gfx1100,
check program.exe exe.obj "${units[@]}"
check fixed.exe exe.obj "${units[@]}" -fixed -filealign:4096 -release
check symbols.exe exe.obj "${units[@]}" -debug:symtab -release
# Its address is the program's, so it is always relocated.
check units.dll "${dll[@]}" "${units[@]}" -base:0x140000000 -debug -release

if [[ -n $in_wine ]]; then
    wanted=$(run fat units.dll)
    STAND_IN_GPU=gfx90a:sramecc+:xnack-, expect 0 '(ran gfx90a.*){3}' run split units.dll
    rocm-ck split fat/units.dll -o 'Jürgen Müller' --compact >/dev/null
    prints "$wanted" run 'Jürgen Müller' units.dll
    mv split/.kpack élsewhere
    expect 3 'kpack error 13' run split units.dll
    ROCM_KPACK_PATH="C:\\none.kpack;Z:$PWD/élsewhere/units.dll_gfx1100.kpack" prints "$wanted" run split units.dll
fi

cp fat/units.dll signed.dll
pe_files sign signed.dll
refuses 'it is signed.*--drop-signature' rocm-ck split signed.dll -o none
refuses 'it is signed.*--drop-signature' rocm-ck prune signed.dll -o none --keep gfx1100
rocm-ck split signed.dll -o unsigned --drop-signature >/dev/null
rocm-ck prune signed.dll -o unsigned/pruned.dll --keep gfx1100 --drop-signature >/dev/null
pe_files check signed.dll unsigned/signed.dll
cmp unsigned/pruned.dll pruned/units.dll

for n in 1 2 3; do cuda_unit $n cuda$n.obj "sm_80 sm_86:lz4 sm_90" "${windows[0]}"; done
link_pe cuda.exe exe.obj cuda{1,2,3}.obj
rocm-ck prune cuda.exe -o small.exe --keep sm_89 >/dev/null
same "$(listed small.exe)" "0=sm_86 1=sm_86 2=sm_86"
pe_files check cuda.exe small.exe
export STAND_IN_GPU=sm_86,
[[ -z $in_wine ]] || prints "$(run . cuda.exe)" run . small.exe
refuses 'nothing on Windows can supply its CUDA code.*use prune' rocm-ck split cuda.exe -o none

refuses 'already split' rocm-ck split split/units.dll -o none
refuses 'not a fat binary' rocm-ck split user.exe -o none
head -c 50000 library.dll >short.dll
refuses 'cut short' rocm-ck split short.dll -o none
cat library.dll gpu.def >installer.exe
refuses 'bytes follow its last section' rocm-ck split installer.exe -o none
printf '.section .hip_fatbin,"dr"; .globl inside; inside: .byte 0; .data; .quad POINTER' >inside.s
"$CLANG" "${windows[0]}" -x assembler-with-cpp -c inside.s -DPOINTER=inside -o pointer.obj
"$CLANG" "${windows[0]}" -x assembler-with-cpp -c inside.s -DPOINTER=0 -o symbol.obj
link_pe pointed.dll "${dll[@]}" "${units[@]}" pointer.obj
refuses 'something other than a wrapper refers' rocm-ck split pointed.dll -o none
link_pe exported.dll "${dll[@]}" "${units[@]}" symbol.obj -export:inside
refuses 'exports its device code' rocm-ck split exported.dll -o none
[[ ! -e none ]] || fail "a refusal left a file"

# A wheel for Windows keeps its tag, and carries no shim.
mkdir -p files/demo
cp fat/units.dll files/demo/
/usr/bin/python3 -B "$SOURCE/tests/sdk/samples.py" wheel files demo-1.0-py3-none-win_amd64.whl
rocm-ck split demo-1.0-py3-none-win_amd64.whl -o wheels &>/dev/null
/usr/bin/python3 -m pip install -q --no-index --find-links wheels --platform win_amd64 --only-binary :all: \
    --root-user-action ignore --target site 'demo[device-gfx1100]'
same "$(find site -type f \( -name '*.so*' -o -name '*.kpack' \) -printf '%f')" demo_gfx1100.kpack
pe_files check fat/units.dll site/demo/units.dll
expect 0 '' rocm-ck verify site
[[ -z $in_wine ]] || STAND_IN_GPU=gfx1100, prints "$wanted" run site/demo units.dll
