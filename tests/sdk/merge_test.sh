# shellcheck shell=bash
# One tree from builds that were made for different GPUs.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

"$CLANG" -O1 -fPIC -c "$here/program/main.cpp" -o main.o
for gpu in gfx942 gfx1100; do
    for n in 1 2 3; do
        compile_unit $n $gpu-$n.o --offload-arch=$gpu
    done
    put $gpu/{share/common.txt,library/T_$gpu.dat}
    mkdir $gpu/bin
    link_with_hip $gpu/bin/program main.o $gpu-{1,2,3}.o
    ln $gpu/bin/program $gpu/same
    rocm-ck split $gpu -o split-$gpu --name sdk >/dev/null
done
rocm-ck split gfx1100 -o overlays --overlays >/dev/null

for second in split-gfx1100 overlays; do
    rm -rf out
    rocm-ck merge split-gfx942 $second -o out >/dev/null
    same "$(files_in out)" ".kpack/sdk_gfx1100.kpack .kpack/sdk_gfx942.kpack bin/program library/T_gfx1100.dat library/T_gfx942.dat same share/common.txt"
    rocm-ck verify out
    for gpu in gfx942 gfx1100; do
        prints "$(on $gpu $gpu/bin/program)" on $gpu out/bin/program
        prints "$(on $gpu $gpu/bin/program)" on $gpu out/same
        objects_come_back 3 $gpu/bin/program out/bin/program
    done
done
rocm-ck merge out split-gfx1100 -o again --overlays --group gfx110X >/dev/null
same "$(names_in again)" "gfx110x gfx942 host"
rocm-ck verify again

# refused REGEX: what is now in gfx1100 does not merge.
refused() {
    rm -rf other
    rocm-ck split gfx1100 -o other >/dev/null
    refuses "$1" rocm-ck merge split-gfx942 other -o never
    [[ ! -e never ]] || fail "something was written"
}
refuses 'split each build first' rocm-ck merge gfx942 gfx1100 -o never
rm gfx1100/same
echo other >gfx1100/share/common.txt
refused 'split-gfx942/share/common.txt and other/share/common.txt differ'
put gfx1100/share/common.txt
link_with_hip gfx1100/bin/program main.o gfx1100-{2,1,3}.o
refused 'not builds of one source: only one has the kernel kernel1 in unit 0'
compile_unit 4 extra.o --offload-arch=gfx1100
link_with_hip gfx1100/bin/program main.o gfx1100-{1,2,3}.o extra.o
refused 'they have 3 and 4 units'
compile_unit 1 changed.o --offload-arch=gfx942 -O2 -g
link_with_hip gfx1100/bin/program main.o changed.o gfx942-{2,3}.o
refused 'hold different code for gfx942 of bin/program#0'
