#!/usr/bin/env bash
# `rocm-ck report`, on packs of known content.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

# Away from the build's own packs.
mkdir bin lib '<b>packs'
cp "$BUILD/bin/rocm-ck" bin
cp -a "$BUILD"/lib/librocm_ck.so* lib
export LD_LIBRARY_PATH=$PWD/lib ROCM_CK_PATH="$PWD/<b>packs"
refuses 'no kernels are installed' bin/rocm-ck report

cat >tile.hip <<'END'
extern "C" __attribute__((global)) void tile(int* out, int i) {
    __attribute__((shared)) volatile int lds[512];
    lds[i] = i;
    *out = lds[*out];
}
#ifdef __gfx942__
__attribute__((global)) void odd() __asm__("<script>alert&'x'");
__attribute__((global)) void odd() {}
#endif
END
for target in gfx942 gfx1100 gfx11-generic; do
    compile_kernel $target tile.hip $target.co -mcode-object-version=6
    quietly rocm-ck pack -o "$ROCM_CK_PATH/<i>_$target.kpack" $target.co
done

grid=$(bin/rocm-ck report)
# mark KERNEL TARGET: what stands in the kernel's row, under the start of the target's heading.
mark() {
    local heading row
    heading=$(grep -E "^[ |]+$2$" <<<"$grid")
    row=$(grep -F "  $1 " <<<"$grid")
    echo "${row:${#heading}-${#2}:1}"
}
same "$(mark tile gfx942)$(mark tile gfx1100)$(mark tile gfx1101)$(mark tile gfx90a)" NNg.
same "$(mark "<script>alert&'x'" gfx942)$(mark "<script>alert&'x'" gfx1101)" N.
expect 0 'gfx11-generic also serves gfx1103' echo "$grid"

quietly bin/rocm-ck report -o page.html
notes=$(llvm-readelf-22 --notes gfx1100.co)
count() { sed -n "s/.*\\.$1_count: *//p" <<<"$notes"; }
size=$(awk "BEGIN { printf \"%.1f\", $(stat -c %s gfx1100.co) / 1024 }")
expect 0 "\"native\"><div><b>gfx1100</b><br>$size KiB<br>$(count vgpr) v, $(count sgpr) s<br>LDS 2.0 KiB" cat page.html
expect 0 '"generic"><div><b>gfx11-generic</b>' cat page.html
expect 0 "&#60;script&#62;alert&#38;&#39;x&#39;" cat page.html
expect 1 '' grep -E '<script|<i>|<b>packs|src=|href=|url\(' page.html

# A damaged pack is named, and hides nothing else.
truncate -s 100 "$ROCM_CK_PATH/<i>_gfx942.kpack"
refuses '_gfx942.kpack' bin/rocm-ck report -o page.html
expect 0 'Problems.*_gfx942.kpack.*<b>gfx1100</b>' cat page.html
expect 1 'missing/page.html' bin/rocm-ck report -o missing/page.html
