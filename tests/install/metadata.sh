#!/usr/bin/env bash
# What the packages say about themselves, and what each format's checker says about them.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

deb() { dpkg-deb --field "$PACKAGES/$1"_*.deb "$2"; }
rpm_of() { rpm -qp "--$2" "$PACKAGES/$1"-[0-9]*.rpm; }
devices="rocm-ck-cpu rocm-ck-gfx11-generic rocm-ck-gfx1100 rocm-ck-gfx942"
sorted() { tr ' ' '\n' | LC_ALL=C sort | xargs; }
shared="rocm-ck rocm-ck-all rocm-ck-cdna rocm-ck-rdna $devices"
same "$(for file in "$PACKAGES"/*.deb; do dpkg-deb --field "$file" Package; done | sorted)" \
    "$(sorted <<<"librocm-ck0 librocm-ck-dev $shared")"
same "$(rpm -qp --queryformat '%{NAME}\n' "$PACKAGES"/*.rpm | sorted)" \
    "$(sorted <<<"rocm-ck-libs rocm-ck-devel $shared")"

# Both xnack variants are in one file of one package, and no name has a colon.
for file in "$PACKAGES"/*.deb; do dpkg-deb --extract "$file" all; done
same "$(find all "$PACKAGES" -name '*:*')" ""
dpkg-deb --extract "$PACKAGES"/rocm-ck-gfx942_*.deb one
same "$(rocm-ck ls --json one/usr/lib/*/rocm_ck/rocm_ck_gfx942.kpack | jq -r '.entries[].target' | sorted)" \
    "gfx942:xnack+ gfx942:xnack-"

for package in $devices; do
    expect 0 '^rocm-ck-device ' deb "$package" Provides
    expect 0 'rocm-ck-device = ' rpm_of "$package" provides
    same "$(deb "$package" Depends)" "librocm-ck0 (>= 0.1.0), librocm-ck0 (<< 1)"
    same "$(rpm_of "$package" requires | grep -v ^rpmlib | LC_ALL=C sort | xargs)" "rocm-ck-libs < 1 rocm-ck-libs >= 0.1.0"
    same "$(deb "$package" Conflicts)$(deb "$package" Breaks)$(rpm_of "$package" conflicts)" ""
    expect 0 "$package " deb rocm-ck-all Depends
done
expect 0 '^rocm-ck-gfx11-generic [^,]*, rocm-ck-gfx1100 [^,]*$' deb rocm-ck-rdna Depends

# Whatever an answer cites for a processor of this generation exists, and only once.
mkdir bare
cp -a all/usr/lib/*/librocm_ck.so.* bare
for processor in gfx1101 gfx1103 gfx1151 gfx1153; do
    cited=$({ LD_LIBRARY_PATH=bare all/usr/bin/rocm-ck query --json --target $processor gemm || true; } | jq -r .package)
    expect 0 "$cited \\(" deb rocm-ck-gfx11-generic Provides
    expect 0 "$cited = " rpm_of rocm-ck-gfx11-generic provides
done
[[ $output != *gfx1100* ]] || fail "gfx1100 has a package of its own: $output"

# The host needs no GPU runtime, and does not pose as AMD's library.
host="$(deb librocm-ck0 Depends) $(rpm_of rocm-ck-libs requires) $(rpm_of rocm-ck-libs provides)"
[[ $host == *librocm_ck.so.0* && ! $host =~ hip|hsa|cuda|kpack ]] || fail "$host"
same "$(dpkg-deb --info "$PACKAGES"/librocm-ck0_*.deb shlibs | grep -c kpack)" 0

quietly lintian --fail-on error "$PACKAGES"/*.deb
expect 0 ' 0 errors' rpmlint -c "$SOURCE/packaging/rpmlint.toml" "$PACKAGES"/*.rpm
