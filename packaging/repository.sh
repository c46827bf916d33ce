#!/bin/bash
# Makes signed apt and dnf repositories from directories of packages.
set -euo pipefail
shopt -s nullglob

usage() {
    cat <<'END'
usage: rocm-ck-repository --key KEY -o DIRECTORY PACKAGES...

Makes DIRECTORY/apt and DIRECTORY/dnf from the .deb and .rpm files in the directories PACKAGES, and
signs them with KEY, a secret key in your GnuPG keyring. DIRECTORY/key.asc is its public half.
An earlier repository in DIRECTORY is replaced once the new one is complete.
END
}
misuse() { echo "rocm-ck-repository: $1" >&2; usage >&2; exit 2; }
fail() { echo "rocm-ck-repository: $1" >&2; exit 1; }
need() { command -v "$1" >/dev/null || fail "it needs $1, from Debian's package $2"; }

key='' output='' debs=() rpms=()
while (($# > 0)); do
    case $1 in
    -h | --help) usage; exit ;;
    --key | -o | --output)
        (($# > 1)) || misuse "$1 needs a value"
        if [[ $1 == --key ]]; then key=$2; else output=$(realpath -m -- "$2"); fi
        shift
        ;;
    -*) misuse "$1 is not an option" ;;
    *)
        [[ -d $1 ]] || fail "$1 is not a directory"
        debs+=("$1"/*.deb)
        rpms+=("$1"/*.rpm)
        ;;
    esac
    shift
done
[[ -n $key && -n $output ]] || misuse "give a key and a directory to write"
((${#debs[@]} + ${#rpms[@]} > 0)) || fail "there is no .deb or .rpm file to publish"

need gpg gnupg
((${#debs[@]} == 0)) || need apt-ftparchive apt-utils
((${#rpms[@]} == 0)) || { need rpmsign rpm; need createrepo_c createrepo-c; }
mapfile -t fingerprints < <(gpg --batch --with-colons --list-secret-keys -- "$key" 2>/dev/null |
    awk -F: '$1 == "sec" { primary = 1 } $1 == "fpr" && primary { print $10; primary = 0 }')
((${#fingerprints[@]} == 1)) ||
    fail "'$key' names ${#fingerprints[@]} secret keys, not one: see gpg --list-secret-keys"
fingerprint=${fingerprints[0]}

if [[ -e $output ]]; then
    [[ -d $output && -z $(find "$output" -mindepth 1 -maxdepth 1 ! -name apt ! -name dnf ! -name key.asc) &&
        (-f $output/key.asc || -z $(ls -A "$output")) ]] ||
        fail "$output holds something other than a repository, and is left alone"
fi
umask 022
mkdir -p "$(dirname "$output")"
work=$(mktemp -d "$(dirname "$output")/.repository.XXXXXX")
trap 'rm -rf "$work"' EXIT

sign() { gpg --yes --local-user "$fingerprint" --digest-algo SHA256 --armor "$@"; }

# gather DIRECTORY FILE...
gather() {
    local file
    mkdir -p "$1"
    for file in "${@:2}"; do
        [[ ! -e $1/${file##*/} ]] || cmp -s "$file" "$1/${file##*/}" ||
            fail "two different packages are called ${file##*/}"
        install -m 644 -- "$file" "$1/"
    done
    cd "$1"
}

make_apt() (
    gather "$work/new/apt" "${debs[@]}"
    # apt-ftparchive leaves out a package that it cannot read, and succeeds.
    apt-ftparchive packages . >Packages
    files=(./*.deb)
    (($(grep -c '^Filename: ' Packages) == ${#files[@]})) || fail "a .deb file is damaged"
    gzip -9nk Packages
    apt-ftparchive release . >"$work/Release"
    mv "$work/Release" .
    sign --clearsign --output InRelease Release
    sign --detach-sign --output Release.gpg Release
)

make_dnf() (
    gather "$work/new/dnf" "${rpms[@]}"
    rpmsign --define "__gpg $(command -v gpg)" --define "_gpg_name $fingerprint" --addsign ./*.rpm >/dev/null
    createrepo_c --quiet --general-compress-type gz .
    sign --detach-sign repodata/repomd.xml
)

((${#debs[@]} == 0)) || make_apt
((${#rpms[@]} == 0)) || make_dnf
gpg --armor --export "$fingerprint" >"$work/new/key.asc"
[[ ! -e $output ]] || mv "$output" "$work/old"
mv "$work/new" "$output"
echo "$output: ${#debs[@]} .deb and ${#rpms[@]} .rpm files, signed with $fingerprint"
