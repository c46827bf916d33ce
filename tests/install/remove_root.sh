#!/usr/bin/env bash
# The clean system is large, and has device files that do not belong in a build directory.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

rm -rf "$ROOT"
[[ ! -e $ROOT ]] || fail "$ROOT is still there"
