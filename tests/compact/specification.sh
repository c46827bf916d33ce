#!/usr/bin/env bash
# A reader that follows docs/compact-format.md, and shares no code with ours, gets the same bytes.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
fixture=$SOURCE/tests/fixtures/compact-2.kpack

# Never regenerate the fixture: it stands for the packs that users have installed.
expect 0 '13 entries' rocm-ck extract "$fixture" -o fixture
same "$(cd fixture && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256sum)" \
    "4e9e7773dffcafe301a364bc027d528e26ab8bf12e62b8e5ad433adb3e27a6c7  -"

# Debian's own Python has the module that this needs. Tokens are listed by the state that they leave.
reference() { /usr/bin/python3 "$SOURCE/tests/compact/reference_reader.py" "$@"; }
expect 0 'tokens: 0123456789a$' reference "$fixture" read
diff -r fixture read

# Today's writer, on kernels with long names, several to an object, with and without their symbols.
mkdir objects
{
    echo "template <class T, int N> __attribute__((global)) void k$(printf 'long%.0s' {1..70})(T* p) { p[N] *= N; }"
    echo 'template <class T, int N> __attribute__((global)) void a_name_of_a_more_usual_length(T* p) { *p += N; }'
    for n in 2 3 5; do
        echo "template __attribute__((global)) void k$(printf 'long%.0s' {1..70})<float, $n>(float*);"
        echo "template __attribute__((global)) void a_name_of_a_more_usual_length<int, $n>(int*);"
    done
} >many.hip
for target in gfx942 gfx1200 gfx1201; do
    compile_kernel $target many.hip objects/$target.co -g
done
compile_kernel gfx90a many.hip objects/bare.co -Xoffload-linker --strip-all
expect 0 '4 entries' rocm-ck pack --compact -o new.kpack objects
expect 0 'tokens' reference new.kpack new
for file in objects/*; do
    cmp "$file" new/*/"${file#*/}"
done
