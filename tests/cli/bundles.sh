#!/usr/bin/env bash
# Offload bundles in and out, against clang's own tool.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
clang_version=15 # clang 22 cannot list the older entry IDs of rocRAND
bundler() { "clang-offload-bundler-$clang_version" --type=o "$@"; }

# Each code object of BUNDLE must be in PACK under NAME, as clang extracts it.
holds_all_of() {
    local bundle=$1 pack=$2 name=$3 count=$4 id
    rm -rf out
    rocm-ck extract "$pack" -o out >/dev/null
    for id in $(bundler --list --input="$bundle" | grep -v ^host); do
        bundler --unbundle --input="$bundle" --targets="$id" --output=expected.co
        cmp expected.co "out/${id#*--}/$name.co"
        count=$((count - 1))
    done
    same "$count" 0
}

rocrand=$(dpkg -L librocrand1 2>/dev/null | grep 'librocrand.so.1\.') || skip "librocrand1 is not installed"
llvm-objcopy-22 --dump-section .hip_fatbin=rocrand.hipfb "$rocrand" /dev/null
expect 0 '7 entries' rocm-ck pack --level 3 -o rocrand.kpack rocrand.hipfb
holds_all_of rocrand.hipfb rocrand.kpack rocrand 7

clang_version=22
export ROCM_CK_PATH=$BUILD/tests/support/packs
expect 0 'left out gfx90a:xnack.*gfx1030.*gfx942, gfx10-3-generic' rocm-ck bundle second -o b.hipfb
expect 0 '7 entries' rocm-ck pack -o plain.kpack b.hipfb
holds_all_of b.hipfb plain.kpack b 7
cmp out/gfx942/b.co "$BUILD/tests/support/plain.objects/gfx942/second.co"
refuses "code named 'absent'" rocm-ck bundle absent -o none.hipfb
[[ ! -e none.hipfb ]] || fail "bundle left output behind"

mkdir compressed
for version in 1 2 3; do
    for method in zlib zstd; do
        /usr/bin/python3 "$SOURCE/tests/cli/compress_bundle.py" $version $method <b.hipfb >compressed/b.hipfb
        expect 0 gfx942 bundler --list --input=compressed/b.hipfb
        expect 0 '' rocm-ck pack -o c.kpack compressed/b.hipfb
        cmp c.kpack plain.kpack
        cat compressed/b.hipfb >>all.hipfb
        truncate -s %4096 all.hipfb
        head -c -9 compressed/b.hipfb >cut.hipfb
        refuses cut.hipfb rocm-ck pack -o c.kpack cut.hipfb
    done
done
cat b.hipfb >>all.hipfb
expect 0 '49 entries' rocm-ck pack -o all.kpack all.hipfb
holds_all_of b.hipfb all.kpack 'all#5' 7

printf '__CLANG_OFFLOAD_BUNDLE__\377\377\377\377\377\377\377\177' >huge.hipfb
refuses 'exceed the limit' rocm-ck pack -o c.kpack huge.hipfb
