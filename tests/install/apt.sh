#!/usr/bin/env bash
# A user's story with apt, from a signed repository, on a system without a compiler.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

enter_clean_system
# By default apt upgrades all that comes from one source together, needed or not.
apt_get() { quietly inside apt-get -y -o APT::Get::Upgrade-By-Source-Package=false "$@"; }
version_of() { inside dpkg-query --show "$1" | cut -f 2; }
update() {
    inside apt-get update -o Dir::Etc::SourceList=sources.list.d/local.list -o Dir::Etc::SourceParts=- \
        -o APT::Get::List-Cleanup=0 -o APT::Update::Error-Mode=any
}
make_repository() { "$SOURCE/packaging/repository.sh" "$@"; }
publish() {
    quietly make_repository --key publisher -o root/repository "$@"
    quietly update
}
make_key publisher
mkdir debs
cp "$PACKAGES"/*.deb debs
echo 'deb [signed-by=/repository/key.asc] file:/repository/apt ./' >root/etc/apt/sources.list.d/local.list
publish debs

# Nothing that goes wrong costs the repository that was there, or any other directory.
refuses "'nobody' names 0 secret keys" make_repository --key nobody -o root/repository debs
refuses 'is left alone' make_repository --key publisher -o debs debs
mkdir broken
echo nonsense >broken/broken.deb
expect 1 '' make_repository --key publisher -o root/repository debs broken

# A changed pack is refused: by the index, and by the index's signature.
forge_packages DEB
cp forged/rocm-ck-gfx1100_*.deb root/repository/apt
expect 100 'Hash Sum mismatch|unexpected size' inside apt-get -y install rocm-ck-gfx1100
(
    cd root/repository/apt
    apt-ftparchive packages . >Packages
    rm Packages.gz InRelease Release
    apt-ftparchive release . >Release
)
rm root/var/lib/apt/lists/*repository*
expect 100 'BADSIG' update
publish debs

apt_get install rocm-ck rocm-ck-cpu rocm-ck-gfx942
expect 0 ' passed, 0 failed' inside rocm-ck check
expect 0 'verified' inside /opt/example-gemm
expect 0 'gfx942 +available' inside /opt/example-gemm --gpus
expect 0 'on gfx1100 is not available: install rocm-ck-gfx1100' inside /opt/example-gemm --gpus
apt_get install rocm-ck-gfx1100
expect 0 'gfx1100 +available' inside /opt/example-gemm --gpus

# A processor without a package of its own is installed by its name all the same.
expect 1 'install rocm-ck-gfx1103' inside rocm-ck query --target gfx1103 gemm_f16_small
apt_get install rocm-ck-gfx1103
expect 0 'gfx1103 +available[^:]*:[^:]* gfx11-generic code' inside /opt/example-gemm --gpus
# Any one device package satisfies the virtual name.
expect 0 ' 0 newly installed' inside apt-get -y satisfy rocm-ck-device

# The host and the kernels upgrade separately, in either order.
next_release DEB "lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)" "$PWD/next"
publish debs next
old=$(version_of librocm-ck0)
apt_get install rocm-ck-gfx942
same "$(version_of rocm-ck-gfx942) $(version_of librocm-ck0)" "0.999.0-1 $old"
apt_get install rocm-ck
same "$(version_of librocm-ck0) $(version_of rocm-ck-cpu)" "0.999.0-1 $old"
expect 0 ' passed, 0 failed' inside rocm-ck check
apt_get install rocm-ck-all librocm-ck-dev
same "$(version_of rocm-ck-cpu)" 0.999.0-1
expect 0 ' passed, 0 failed' inside rocm-ck check
same "$(inside dpkg --audit)$(inside dpkg --verify rocm-ck librocm-ck0 librocm-ck-dev rocm-ck-cpu)" ""

apt_get remove rocm-ck-gfx942
expect 0 'on gfx942 is not available' inside /opt/example-gemm --gpus
expect 0 'verified' inside /opt/example-gemm
apt_get purge '?name(rocm-ck)?installed'
apt_get check
nothing_is_left
