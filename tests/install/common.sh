# shellcheck shell=bash
# What the install tests share. release.sh fills WORK, and root.sh makes ROOT.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
unset ROCM_CK_PATH ROCM_CK_TARGETS
export WORK=$BUILD/tests/install/work
export PACKAGES=$WORK/packages ROOT=$WORK/root
export TOOLCHAIN=$BUILD/toolchain
export ROCM_CK_TOOLCHAIN=$TOOLCHAIN SYSROOT=$TOOLCHAIN/x86_64-conda-linux-gnu/sysroot
export SOURCE_DATE_EPOCH=1750000000
# The same results on a machine that has a GPU.
export ROCM_CK_SYSROOT=$scratch/no-gpus

# Shows the output only on failure.
quietly() {
    expect 0 '' "$@"
}

# Lets a later build of the same sources skip the compiler. A first build is a real one.
use_compiler_cache() {
    export CCACHE_DIR=$WORK/ccache CCACHE_BASEDIR=$1 CMAKE_CXX_COMPILER_LAUNCHER=ccache
}

# unpack_tarballs DIRECTORY PART...: an install as on a cluster without root.
unpack_tarballs() {
    local part
    mkdir -p "$1"
    for part in "${@:2}"; do
        tar -C "$1" -xf "$PACKAGES/rocm-ck-$part"-[0-9]*.tar.gz
    done
}

# build_project SOURCE BUILD [CMAKE_OPTION...]
build_project() {
    quietly cmake -G Ninja -S "$1" -B "$2" "${@:3}"
    quietly cmake --build "$2" --parallel "${JOBS:-1}"
}

# next_release FORMAT LIBDIR DIRECTORY: the release build, packaged as a later version.
next_release() {
    quietly cmake "$WORK/release" "-DCMAKE_INSTALL_LIBDIR:PATH=$2"
    quietly cmake --build "$WORK/release"
    quietly cpack --config "$WORK/release/CPackConfig.cmake" -G "$1" -B "$3" -R 0.999.0
    rm -r "$3/_CPack_Packages"
    quietly cmake "$WORK/release" -DCMAKE_INSTALL_LIBDIR:PATH=lib
    quietly cmake --build "$WORK/release"
}

# forge_packages FORMAT: the same release in ./forged, but with another pack for gfx1100.
forge_packages() (
    pack=$WORK/release/lib/rocm_ck/rocm_ck_gfx1100.kpack
    cp -p "$pack" genuine.kpack
    trap 'cp -p genuine.kpack "$pack"' EXIT
    cp "$WORK/release/lib/rocm_ck/rocm_ck_gfx11-generic.kpack" "$pack"
    quietly cpack --config "$WORK/release/CPackConfig.cmake" -G "$1" -B "$PWD/forged" \
        -D 'CPACK_COMPONENTS_ALL=rocm-ck-gfx1100'
)

# make_key NAME: in a keyring that lasts as long as the test.
make_key() {
    export GNUPGHOME=$scratch/gnupg
    trap 'gpgconf --kill all; rm -rf "$scratch"' EXIT
    install -d -m 700 "$GNUPGHOME"
    quietly gpg --batch --passphrase '' --quick-generate-key "$1 <$1@example.invalid>" rsa2048 sign never
}

require_portable_build() {
    [[ -f $TOOLCHAIN/portable.cmake ]] || skip "the compiler for glibc 2.28 takes micromamba, on Debian for x86-64"
}

# Copies the clean system to ./root, with a program that was built before any package was chosen.
enter_clean_system() {
    [[ -d $ROOT ]] || skip "there is no clean Debian system; install.root says why"
    cp -a "$ROOT" root
    cp "$BUILD/bin/example-gemm" root/opt/
}

inside() {
    chroot root env DEBIAN_FRONTEND=noninteractive LC_ALL=C PATH=/usr/sbin:/usr/bin "$@"
}

nothing_is_left() {
    same "$(find root -ipath 'root/*rocm*' -o -ipath 'root/*ramp*' | grep -v '^root/repository' || true)" ""
}
