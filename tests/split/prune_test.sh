# shellcheck shell=bash
# Which entries prune keeps.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"

# keeps INPUT IDS ENTRIES
keeps() {
    rocm-ck prune "$1" -o pruned --keep "$2" >/dev/null
    same "$(rocm-ck ls --json pruned | jq -r '[.entries[] | .name[-1:] + "=" + .target] | sort | join(" ")')" "$3"
}

link_with_hip program "$objects"/{main,compressed1,lacking2,generic3}.o
keeps program gfx90a "0=gfx90a:xnack+ 0=gfx90a:xnack-"
expect 2 'unit 1: error 0.*unit 2: error 209' env STAND_IN_GPU=gfx90a:xnack+, ./pruned
keeps program gfx90a:sramecc+:xnack- "0=gfx90a:xnack-"
keeps program gfx1100 "0=gfx1100 1=gfx1100 2=gfx1100"
keeps program gfx1102,gfx90a:xnack+ "0=gfx90a:xnack+ 2=gfx11-generic"
keeps program gfx11-generic "2=gfx11-generic"

link_with_hip foreign -shared "$objects/foreign1.o"
other=0=sycl-riscv64-unknown-elf--rv64
keeps foreign gfx1100 "0=gfx1100 $other"
keeps foreign gfx942 "0=amdgcnspirv $other"
keeps foreign gfx1100,amdgcnspirv "0=amdgcnspirv 0=gfx1100 $other"

rm pruned
refuses 'no code for gfx942, only for gfx11-generic, gfx1100' rocm-ck prune program -o pruned --keep gfx1100,gfx942
refuses "'mi300' is not a valid target" rocm-ck prune program -o pruned --keep mi300
refuses 'would replace the input' rocm-ck prune program -o ./program --keep gfx1100
refuses 'not a regular file' rocm-ck prune program -o . --keep gfx1100
expect 2 'keep is required' rocm-ck prune program -o pruned
same "$(ls -A)" $'foreign\nprogram'
