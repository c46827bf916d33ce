#!/usr/bin/env bash
# The same story with rpm. The system is Debian's, so one package stands in for Fedora's libraries.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

enter_clean_system
in_root() { rpm --root "$PWD/root" --dbpath /var/lib/rpm "$@"; }
# As the file trigger of Fedora's glibc would.
change() {
    quietly in_root "$@"
    inside ldconfig /usr/lib64
}
quietly inside apt-get -y install libfmt9
{
    printf '%s\n' 'Name: system' 'Version: 1' 'Release: 1' 'Summary: -' 'License: MIT'
    rpm -qp --requires "$PACKAGES"/*.rpm | grep -vE 'rocm|^rpmlib' | sort -u | sed 's/^/Provides: /'
    printf '%s\n' %description %files
} >system.spec
quietly rpmbuild -bb --define "_topdir $PWD/system" system.spec
change -i system/RPMS/*/*.rpm

expect 1 'rocm-ck-libs >= [0-9.]+ is needed' in_root -i "$PACKAGES"/rocm-ck-gfx942-*.rpm
change -i "$PACKAGES"/rocm-ck{,-libs,-cpu,-gfx942}-[0-9]*.rpm
expect 0 ' passed, 0 failed' inside rocm-ck check
expect 0 'gfx942 +available' inside /opt/example-gemm --gpus
expect 0 'on gfx1100 is not available: install rocm-ck-gfx1100' inside /opt/example-gemm --gpus
change -i "$PACKAGES"/rocm-ck-{gfx1100,gfx11-generic}-*.rpm
expect 0 'gfx1100 +available' inside /opt/example-gemm --gpus
expect 0 '^rocm-ck-gfx11-generic-' in_root -q --whatprovides rocm-ck-gfx1103
same "$(in_root -q --whatprovides rocm-ck-device | wc -l)" 4

next_release RPM lib64 "$PWD/next"
change -U next/rocm-ck-gfx942-*.rpm
change -U next/rocm-ck{,-libs}-[0-9]*.rpm
expect 0 ' passed, 0 failed' inside rocm-ck check
change -U next/rocm-ck-{cpu,gfx1100,gfx11-generic,all,cdna,rdna,devel}-*.rpm
expect 0 'verified' inside /opt/example-gemm
quietly in_root --verify --all

mapfile -t installed < <(in_root -qa 'rocm-ck*')
change -e "${installed[@]}"
nothing_is_left

# Under another prefix, the tool finds its library, and that its packs.
change -i --prefix /opt/elsewhere "$PACKAGES"/rocm-ck{,-libs,-cpu,-devel}-[0-9]*.rpm
expect 0 ' passed, 0 failed' root/opt/elsewhere/bin/rocm-ck check
[[ -f root/opt/elsewhere/lib64/librocm_ck.so && ! -e root/usr/bin/rocm-ck ]] || fail "not relocated"
