#!/usr/bin/env bash
# A user's story with dnf, from a signed repository, on a system that has only glibc 2.28.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

require_portable_build
((EUID == 0)) || skip "making and entering a system takes root"
# rpmbuild finds out what the sysroot's libraries provide. RHEL 8 has the two programs as well.
mkdir -p system
cat >system.spec <<END
Name: system
Version: 2.28
Release: 1
Summary: -
License: -
AutoReq: no
Provides: rtld(GNU_HASH) /usr/bin/pkg-config /bin/bash
%global __os_install_post %{nil}
%global _build_id_links none
%description
%install
mkdir -p %{buildroot}/usr/lib64
ln -s usr/lib64 %{buildroot}/lib64
cp -a "$SYSROOT"/lib64/* %{buildroot}/usr/lib64
chmod +x %{buildroot}/usr/lib64/*
%files
/lib64
/usr/lib64
END
quietly rpmbuild -bb --define "_topdir $PWD/system" system.spec

make_key publisher
publish() { quietly "$SOURCE/packaging/repository.sh" --key publisher -o repository system/RPMS/*/ "$@"; }
mkdir repos
printf '%s\n' '[rocm-ck]' name=rocm-ck "baseurl=file://$PWD/repository/dnf" gpgcheck=1 repo_gpgcheck=1 \
    "gpgkey=file://$PWD/repository/key.asc" skip_if_unavailable=0 >repos/rocm-ck.repo
dnf_in_root() {
    HOME=$PWD dnf -y --refresh --noplugins --installroot "$PWD/root" --releasever 8 --setopt "reposdir=$PWD/repos" "$@"
}
change() { quietly dnf_in_root "$@"; }
in_root() { HOME=$PWD rpm --root "$PWD/root" "$@"; }
tool() { chroot root /usr/bin/rocm-ck "$@"; }
version_of() { in_root -q --queryformat '%{VERSION} ' "$@"; }

publish "$PACKAGES"
change install rocm-ck rocm-ck-cpu rocm-ck-gfx942
expect 0 ' passed, 0 failed' tool check
expect 1 'install rocm-ck-gfx1103' tool query --target gfx1103 gemm_f16_small
change install rocm-ck-gfx1103
expect 0 'gfx11-generic code' tool query --target gfx1103 gemm_f16_small
same "$(in_root -q --whatprovides rocm-ck-device | wc -l)" 3

# A changed pack is refused: by the index, by the index's signature, and by the package's own.
package=$(echo repository/dnf/rocm-ck-gfx1100-*.rpm)
forge_packages RPM
cp forged/rocm-ck-gfx1100-*.rpm "$package"
expect 1 'checksum' dnf_in_root install rocm-ck-gfx1100
quietly createrepo_c --general-compress-type gz repository/dnf
expect 1 'signature' dnf_in_root install rocm-ck-gfx1100
expect 1 'not signed' dnf_in_root --setopt rocm-ck.repo_gpgcheck=0 install rocm-ck-gfx1100
expect 1 'not installed' in_root -q rocm-ck-gfx1100

# The host and the kernels upgrade separately.
next_release RPM lib64 "$PWD/next"
publish "$PACKAGES" next
old=$(version_of rocm-ck-libs)
change upgrade rocm-ck-gfx942
same "$(version_of rocm-ck-gfx942 rocm-ck-libs)" "0.999.0 $old"
change upgrade rocm-ck
same "$(version_of rocm-ck-libs rocm-ck-cpu)" "0.999.0 $old"
expect 0 ' passed, 0 failed' tool check
change install rocm-ck-all rocm-ck-devel
quietly in_root --verify --all --nouser --nogroup

change remove --noautoremove 'rocm-ck*'
same "$(find root/usr -ipath 'root/*rocm*')" ""

# Under another prefix, the tool finds its library, and that its packs.
quietly in_root -i --prefix /opt/elsewhere "$PACKAGES"/rocm-ck{,-libs,-cpu,-devel}-[0-9]*.rpm
expect 0 ' passed, 0 failed' root/opt/elsewhere/bin/rocm-ck check
[[ -f root/opt/elsewhere/lib64/librocm_ck.so && ! -e root/usr/bin/rocm-ck ]] || fail "not relocated"
