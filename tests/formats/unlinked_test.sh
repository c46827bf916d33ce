# shellcheck shell=bash
# Pruned object files and static libraries still link, and give the code that they gave before.
# shellcheck source=common.sh
source "$SOURCE/tests/formats/common.sh"
stand_in_cuda
export STAND_IN_GPU=gfx1100,sm_86,
long=a_name_too_long_for_the_header.o
cp "$objects"/{plain1,compressed3}.o .
cuda_unit 2 $long "sm_80 sm_86:lz4 sm_90" -fPIC
printf odd >notes.txt

# runs_as_before OBJECT...
runs_as_before() {
    local linker
    for linker in bfd lld; do
        link_with_hip program -fuse-ld=$linker "$objects/main.o" "$@" cudart.o
        prints "${wanted:=$(./program)}" ./program
    done
}
runs_as_before plain1.o $long compressed3.o
[[ $wanted == *gfx1100*sm_86*gfx1100* ]] || fail "$wanted"

mkdir small
for object in plain1.o:gfx1100 $long:sm_89 compressed3.o:gfx1100; do
    rocm-ck prune "${object%:*}" -o "small/${object%:*}" --keep "${object#*:}" >/dev/null
    is_sound "small/${object%:*}"
done
runs_as_before small/*.o

# One section with several bundles, and so relocations into its middle.
ld -r plain1.o $long compressed3.o -o partial.o
keeps partial.o gfx1100,sm_86 "0=gfx1100 1=gfx1100 2=sm_86"
runs_as_before kept

for archiver in ar llvm-ar-22 "env SYM64_THRESHOLD=1 llvm-ar-22"; do
    rm -f libunits.a
    $archiver rcs libunits.a plain1.o notes.txt $long compressed3.o
    keeps libunits.a gfx1100,sm_86 "0=gfx1100 1=sm_86 2=gfx1100"
    (($(size_of kept) + 60000 < $(size_of libunits.a))) || fail "it is not much smaller"
    same "$(ar t kept)" "$(ar t libunits.a)"
    same "$(ar p kept notes.txt)" odd
    same "$(nm -s kept 2>&1 | grep ' in ')" "$(nm -s libunits.a 2>&1 | grep ' in ')"
    runs_as_before kept
done

# Relocatable HIP code, which is linked for the GPU afterwards.
ar rcs librdc.a "$objects"/rdc{1,2,3}.o
keeps librdc.a gfx90a:xnack- "2=gfx90a:xnack- 5=gfx90a:xnack- 8=gfx90a:xnack-"
mv kept libsmall.a
for library in rdc small; do
    link_with_hip $library.out -fgpu-rdc --hip-link --no-offload-new-driver -no-hip-rt \
        --offload-arch=gfx90a:xnack- "$objects/main.o" -L. -l$library
done
STAND_IN_GPU=gfx90a:xnack-, expect 0 '(ran gfx90a.*){3}' ./small.out
same "$(listed small.out)" "$(listed rdc.out)"
compile_unit 1 packaged.o -fgpu-rdc --offload-new-driver --offload-arch=gfx1100
refuses 'its device code is in .llvm.offloading' rocm-ck prune packaged.o -o none --keep gfx1100

# More sections than the ELF header can count.
{
    seq -f '.section .data.%g,"aw"; .byte 1' 66000
    echo '.section .nv_fatbin,"a"; .balign 8'
    for name in first second; do echo ".globl $name; $name: .incbin \"$long.fatbin\""; done
} >many.s
"$CLANG" -c many.s
keeps many.o sm_90 "0=sm_90 1=sm_90"
fatbins make sm_90 >one.fatbin
expect 0 "0*$(printf %x "$(size_of one.fatbin)") R second" nm kept

printf '.section .nv_fatbin,"a"; code: .incbin "%s"; .data; .quad code + 100' $long.fatbin >inside.s
"$CLANG" -c inside.s
ar rcs libinside.a inside.o
refuses 'member inside.o: something refers to the inside' rocm-ck prune libinside.a -o none --keep sm_90
refuses 'no code for gfx942' rocm-ck prune libunits.a -o none --keep gfx942
refuses 'link it first, or use prune' rocm-ck split libunits.a -o none
head -c 30000 libunits.a >short.a
refuses 'cut short: member plain1.o' rocm-ck prune short.a -o none --keep sm_90
ar rcs libhost.a "$objects/main.o"
refuses 'not a fat binary' rocm-ck prune libhost.a -o none --keep sm_90
[[ ! -e none ]] || fail "a refusal left a file"
