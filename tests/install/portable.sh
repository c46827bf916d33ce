#!/usr/bin/env bash
# The host tarball on a system that has glibc 2.28 and nothing else.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

require_portable_build
unpack_tarballs root/opt/ck host cpu gfx942
mapfile -t binaries < <(find root -type f -exec file {} + | sed -n 's/: *ELF .*//p')
((${#binaries[@]} >= 4)) || fail "only these are programs or libraries: ${binaries[*]}"
for binary in "${binaries[@]}"; do
    dynamic=$(readelf --dynamic --version-info --wide "$binary")
    same "$(grep -E 'NEEDED' <<<"$dynamic" | grep -vE '\[(lib(c|m|dl|pthread|rt|rocm_ck)|ld-linux-x86-64)\.so' || true)" ""
    same "$(grep -E 'R(UN)?PATH' <<<"$dynamic" | grep -v '\[.ORIGIN[^:]*\]' || true)" ""
    same "$({ grep -oE 'Name: (GLIBC|CXXABI|GCC)[^ ]*' <<<"$dynamic"; echo 'Name: GLIBC_2.28'; } | sort -V | tail -n 1)" \
        'Name: GLIBC_2.28'
done
for archive in "$PACKAGES"/*.tar.gz; do
    same "$(tar -tvf "$archive" | awk '{ print $2 }' | sort -u)" 0/0
done
expect 0 '^libc6 \(>= 2.28\)(, zlib1g [^,]*)?$' dpkg-deb --field "$PACKAGES"/librocm-ck0_*.deb Depends
same "$(grep -rlF -e "$BUILD" -e "$SOURCE/" root || true)" ""
cmp root/opt/ck/share/doc/rocm-ck/docs/runtime.md "$WORK/source/docs/runtime.md"

# The library has a C++ runtime of its own, and still catches what the system's throws.
HIP_STUB_THROWS=surprise ROCM_CK_HIP_LIBRARY=$BUILD/tests/support/new/libamdhip64.so.7 \
    refuses surprise root/opt/ck/bin/rocm-ck check --device hip:0

((EUID == 0)) || skip "entering a system takes root; the binaries' needs were checked"
cp -a "$SYSROOT/lib64" root/
# Without /proc, a program finds its own directory only if the dynamic linker is given its path.
tool() { chroot root /lib64/ld-linux-x86-64.so.2 /opt/ck/bin/rocm-ck "$@"; }
expect 0 ' passed, 0 failed' tool check
expect 1 'install rocm-ck-gfx1100' tool query --target gfx1100 gemm_f16_small
quietly tool extract /opt/ck/lib/rocm_ck/rocm_ck_gfx942.kpack -o /objects
quietly tool pack --compact -o /again.kpack /objects
expect 0 ': ok' tool verify /again.kpack
for library in librocm_ck_shim.so.0 rocm_ck/compat/librocm_kpack.so.0; do
    expect 0 'libc.so.6' chroot root /lib64/ld-linux-x86-64.so.2 --list /opt/ck/lib/$library
done

# A launch from a constructor, while this older dynamic linker holds its lock.
build_for_root() {
    "$TOOLCHAIN/bin/x86_64-conda-linux-gnu-g++" -std=c++20 -fPIC -pthread -static-libstdc++ -static-libgcc "$@"
}
install -D "$BUILD/tests/support/packs/counting_cpu.kpack" root/packs/counting_cpu.kpack
build_for_root -c '-DSUPPORT_DIR=""' -Iroot/opt/ck/include "$SOURCE/tests/host/lifetime.cpp"
build_for_root lifetime.o -shared -o root/plugin.so -Lroot/opt/ck/lib -lrocm_ck -ldl -Wl,-rpath,/opt/ck/lib
echo '#include <dlfcn.h>
int main() { return dlopen("/plugin.so", RTLD_NOW) == nullptr; }' | build_for_root -x c++ - -o root/open_plugin -ldl
expect 0 '^static constructor: ok.static destructor: ok$' timeout 60 chroot root /open_plugin

# The later HIP wins, whether it is the distribution's or AMD's.
build_for_root -shared -I"$SOURCE/tests" "$SOURCE/tests/support/hip_stub.cpp" -o hip.so
# uses_hip DISTRIBUTIONS_VERSION AMDS_VERSION PATH_USED
uses_hip() {
    rm -rf root/lib64/libamdhip64* root/opt/rocm
    install -D hip.so "root/lib64/libamdhip64.so.$1"
    install -D hip.so "root/opt/rocm/lib/libamdhip64.so.$2"
    ln -s "libamdhip64.so.$1" "root/lib64/libamdhip64.so.${1%%.*}"
    ln -s "libamdhip64.so.$2" "root/opt/rocm/lib/libamdhip64.so.${2%%.*}"
    HIP_STUB_DEVICES=gfx942:xnack- ROCM_CK_LOG=debug expect 0 "using the HIP runtime $3.*is served by" tool doctor
}
uses_hip 5.7.1 6.4.0 /opt/rocm/lib/libamdhip64.so.6
uses_hip 6.1.2 6.4.0 /opt/rocm/lib/libamdhip64.so.6
uses_hip 6.10.0 6.4.0 libamdhip64.so.6
uses_hip 7.0.0 6.4.0 libamdhip64.so.7
LD_LIBRARY_PATH=/lib64 uses_hip 6.1.2 6.4.0 libamdhip64.so.6
