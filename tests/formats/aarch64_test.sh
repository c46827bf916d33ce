# shellcheck shell=bash
# usage: aarch64_test.sh [shim]
# Binaries for Arm servers, run under qemu-user. With `shim`, it also builds the shim for them, from
# Debian's arm64 libraries, and runs the split ones.
# shellcheck source=common.sh
source "$SOURCE/tests/formats/common.sh"
with_shim=${1:-}
arm=(--target=aarch64-linux-gnu)
command -v qemu-aarch64 >/dev/null || skip "qemu-user is not installed"
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
libraries=$PWD

if [[ -n $with_shim ]]; then
    command -v aarch64-linux-gnu-g++ >/dev/null || skip "g++-aarch64-linux-gnu is not installed"
    kept=$BUILD/tests/formats/aarch64
    root=$kept/root
    if [[ ! -d $root ]]; then
        mkdir -p lists/partial debs/partial
        apt=(apt-get -qq -oAPT::Architecture{,s}"=arm64" -oDir::State::status=/dev/null -oDebug::NoLocking=1
            "-oDir::State::Lists=$PWD/lists" "-oDir::Cache=$PWD" -oDir::Cache::archives=debs -oAPT::Sandbox::User=root)
        "${apt[@]}" update
        # shellcheck disable=SC2046 # a list
        "${apt[@]}" install --download-only --no-install-recommends $(grep -v '^#' "$SOURCE/debian-packages.txt" | grep -oE '\S+-dev')
        rm debs/{libc6,libgcc,libstdc++}* # The cross compiler has its own.
        for deb in debs/*.deb; do dpkg-deb -x "$deb" unpacked; done
        mkdir -p "$kept"
        mv unpacked "$root"
        find "$root" -lname '/*' -printf '%l %p\n' | while read -r target link; do ln -sfr "$root$target" "$link"; done
    fi
    PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig \
        cmake -S "$SOURCE" -B "$kept/build" -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_{NAME=Linux,PROCESSOR=aarch64} \
        -DCMAKE_{CXX_COMPILER=aarch64-linux-gnu-g++,BUILD_TYPE=Debug,CXX_FLAGS_DEBUG=} "-DCMAKE_FIND_ROOT_PATH=$root" \
        -DROCM_CK_{BUILD_KERNELS,BUILD_EXAMPLES,INSTALL}=OFF -DROCM_CK_WERROR=ON
    cmake --build "$kept/build" --target rocm_ck_shim
    libraries+=:$kept/build/lib:$root/usr/lib/aarch64-linux-gnu:$root/lib/aarch64-linux-gnu
fi

link_arm() { c_compiler "${arm[@]}" -L. -o "$@"; }
link_arm libgpu.so -x c -O1 -fPIC -shared "$formats/program/stand_in.c.in"
echo 'int unit1(), unit2(), unit3(); int main() { return unit1() + unit2() + unit3(); }' >main.c
c_compiler "${arm[@]}" -c -fPIC main.c
# A segment can shrink only by whole pages of 64 KiB.
compile_unit 1 one.o "${arm[@]}" --offload-arch={gfx90a,gfx942,gfx1030,gfx1100}
cuda_unit 2 two.o "sm_80:plain:100 sm_90:lz4" "${arm[@]}" -fPIC
cuda_unit 3 three.o "sm_80:plain:100 compute_80" "${arm[@]}" -fPIC
units=({one,two,three}.o -lgpu)
link_arm libunits.so -shared "${units[@]}"
link_arm user main.o -lunits -lgpu
export STAND_IN_GPU=gfx1100,sm_90,compute_80, ROCM_CK_SHIM_TARGETS=gfx1100,sm_90

# run DIRECTORY NAME [QEMU_OPTION...]
run() {
    local program=$1/$2
    [[ $2 != *.so ]] || program=./user
    qemu-aarch64 -E "LD_LIBRARY_PATH=$1:$libraries" "${@:3}" "$program"
}
wanted=$(run . libunits.so)
[[ $wanted == *gfx1100*sm_90*compute_80* ]] || fail "$wanted"

# check NAME LINK_ARGUMENT...
check() {
    local form
    echo "$*"
    rm -rf fat split linked pruned
    mkdir fat
    link_arm "fat/$1" "${@:2}"
    rocm-ck prune "fat/$1" -o "pruned/$1" --keep gfx1100,sm_90 >/dev/null
    rocm-ck split "fat/$1" -o split >/dev/null
    rocm-ck split "fat/$1" -o linked --link-shim >/dev/null
    objects_come_back 4 "fat/$1" "split/$1"
    for form in split linked pruned; do
        binaries layout "$form/$1"
        is_sound "$form/$1"
        (($(size_of "$form/$1") + 131072 < $(size_of "fat/$1"))) || fail "$form is not much smaller"
    done
    prints "$wanted" run pruned "$1"
    expect $((3 * 209 % 256)) '(error 209.*){3}' run split "$1"
    [[ -n $with_shim ]] || return 0
    prints "$wanted" run linked "$1"
    prints "$wanted" run split "$1" -E LD_PRELOAD=librocm_ck_shim.so.0
}
for linker in bfd lld; do
    check pie -fuse-ld=$linker -pie main.o "${units[@]}"
    check fixed -fuse-ld=$linker -no-pie main.o "${units[@]}"
    check libunits.so -fuse-ld=$linker -shared "${units[@]}"
done
check libunits.so -fuse-ld=lld -shared -Wl,-z,pack-relative-relocs "${units[@]}"

ar rcs libfat.a {one,two,three}.o
rocm-ck prune libfat.a -o libsmall.a --keep gfx1100,sm_90 >/dev/null
link_arm archived main.o libsmall.a -lgpu
prints "$wanted" run . archived
