#!/usr/bin/env bash
# A reader that follows docs/compact-format.md, and shares no code with ours, gets the same bytes.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
fixture=$SOURCE/tests/fixtures/compact-2.kpack

# Never regenerate the fixture: it stands for the packs that users have installed.
expect 0 '13 entries' rocm-ck extract "$fixture" -o fixture
same "$(cd fixture && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256sum)" \
    "4e9e7773dffcafe301a364bc027d528e26ab8bf12e62b8e5ad433adb3e27a6c7  -"
