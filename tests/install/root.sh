#!/usr/bin/env bash
# Makes a clean Debian 12 system, without a compiler, from this machine's own apt sources.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

rm -rf "$ROOT"
((EUID == 0)) || skip "making and entering a system takes root"
# shellcheck disable=SC2016 # these are apt's variables
apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' \
    'Origin: Debian' 'Codename: bookworm' 'Identifier: Packages' 'Component: main' | sort -u >sources.list
[[ -s sources.list ]] || skip "apt has no package lists for Debian 12 here; run apt-get update on Debian 12"
apt-config dump Acquire | grep -iE 'proxy|check-(date|valid-until)' >apt.conf || true

mkdir -p "$WORK"
quietly mmdebstrap --mode=root --variant=apt --skip=chroot/mount --aptopt="$PWD/apt.conf" \
    bookworm "$ROOT" sources.list
same "$(find "$ROOT/usr/bin" -name cc -o -name 'gcc*' -o -name 'clang*')" ""
quietly chroot "$ROOT" apt-get update
