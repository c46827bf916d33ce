#!/usr/bin/env bash
# Debian's own Python has the modules that this needs.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
/usr/bin/python3 "$SOURCE/tests/cli/foreign_packs.py" "$BUILD/tests/support/plain.objects"
