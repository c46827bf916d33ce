#!/usr/bin/env bash
# The C++ blocks of each page, joined in order, must compile.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
for page in docs/operations.md docs/operators.md docs/decoding.md docs/moe.md docs/convolution.md docs/contraction.md \
    docs/schema.md docs/runtime.md README.md; do
    # shellcheck disable=SC2016
    sed -n '/^```cpp$/,/^```$/{/^```/!p}' "$SOURCE/$page" >snippets.cpp
    [[ -s snippets.cpp ]] || fail "$page has no snippets"
    for compiler in g++ "$CLANG"; do
        "$compiler" -std=c++20 -fsyntax-only -I"$SOURCE/rocm_ck/include" -I"$SOURCE/host/include" snippets.cpp
    done
done
