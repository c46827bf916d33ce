#!/usr/bin/env bash
# `ls` and `report` say where the bytes go, and agree with llvm-readelf.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

compile_kernel gfx942 "$SOURCE/tests/bench/small_kernel.hip" small.co -g
compile_kernel gfx942 "$SOURCE/tests/bench/small_kernel.hip" large.co -g -DINDEX=16
# section_bytes REGEX: the size of the matching sections in both objects.
section_bytes() {
    llvm-readelf-22 -S --elf-output-style=JSON small.co large.co |
        jq "[.. | objects | select(.Name.Name? // \"\" | test(\"$1\")) | .Size] | add"
}
largest=$(llvm-readelf-22 --dyn-syms large.co | awk '$4 == "FUNC" { print $8, $3 }')
wanted="$(section_bytes '^.text') $(section_bytes '^.debug') $(section_bytes 'note|sym|str.*b|dyn|hash')"
wanted+=" $(cat small.co large.co | wc -c) large $largest"

for form in --compact --level=3; do
    expect 0 '' rocm-ck pack $form -o p.kpack small.co large.co
    same "$(rocm-ck ls --json --sizes p.kpack | jq -r '.sizes |
        [.code, .debug, .metadata, .code + .debug + .metadata + .other, (.largest_kernels[0] | .entry, .name, .size)]
        | join(" ")')" "$wanted"
done
table='% +Code.*% +Debug information.*% +Metadata.*LARGEST KERNELS.*_Z6filterIfLi16'
expect 0 "$table" rocm-ck ls --sizes p.kpack
expect 0 "$table" rocm-ck ls --sizes large.co
# A terminal gets them unasked, and a script that reads the rows does not.
expect 0 "$table" script -qec 'rocm-ck ls p.kpack' /dev/null
same "$(rocm-ck ls p.kpack | wc -l)" 3

expect 0 '' rocm-ck pack -o p.kpack --debug-pack p.debug small.co large.co
expect 0 ' 0% +Debug information' rocm-ck ls --sizes p.kpack
expect 0 '100% +Debug information' rocm-ck ls --sizes p.debug
expect 0 '100% +Code' rocm-ck ls --sizes "$SOURCE/tests/fixtures/kernels.ptx"
expect 0 'LARGEST KERNELS.*sm_' rocm-ck ls --sizes "$SOURCE/tests/fixtures/kernels.cubin"

mkdir packs
expect 0 '' rocm-ck pack --compact -o packs/p_gfx942.kpack small.co large.co
export ROCM_CK_PATH=$PWD/packs
expect 0 '% +Code.*% +Debug information.*LARGEST KERNELS' rocm-ck report
expect 0 '' rocm-ck report -o page.html
expect 0 '<th>Debug information</th>.*p_gfx942.kpack.*Largest kernels' cat page.html
