#!/usr/bin/env bash
# Brief and repeatable. ROCM_CK_FUZZ_SECONDS makes it a long run of that much per target.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
fuzzer=$BUILD/tests/fuzz/fuzz_parsers
targets=(pack compact code code_round_trip elf_streams debug_record
    bundle code_object cubin ptx shapes target_id tuning spec marker)
mkdir "${targets[@]}"

compile_kernel gfx90a:xnack+ "$SOURCE/tests/support/kernels/first.hip" code_object/debug -g
ROCM_CK_FUZZ_SEEDS=$PWD "$fuzzer"
cp "$BUILD/tests/support/schema.objects/gfx942/gemm_f8.co" code_object/
find "$BUILD/examples" -path '*/cpu/vectors.co' -exec cp {} code_object/ \;
cp "$SOURCE/tests/fixtures/kernels.cubin" cubin/
cp "$SOURCE/tests/fixtures/kernels.ptx" ptx/
printf 'Layers\r\nname;K;N;M\r\n"a;b";"4,096";64.0;1 # c\r\n' >shapes/heading
printf '1x2x3\n4 5 6 7\n' >shapes/bare
echo some code >payload
clang-offload-bundler-22 --type=o --targets=host-x86_64-unknown-linux-gnu-,hipv4-amdgcn-amd-amdhsa--gfx942 \
    --input=/dev/null --input=payload --output=bundle/plain
for form in "1 zlib" "2 zstd" "3 zstd"; do
    # shellcheck disable=SC2086
    /usr/bin/python3 "$SOURCE/tests/cli/compress_bundle.py" $form <bundle/plain >"bundle/$form"
done
echo hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack- >target_id/seed
cp "$SOURCE/tests/fixtures/table-1.tuning" tuning/
printf '\x82\xabkernel_name\xa1a\xb2kpack_search_paths\x91\xa1b' >marker/seed

declare -A slow_runs=([code_round_trip]=1000)
for target in "${targets[@]}"; do
    length=(-seed=1 "-runs=${slow_runs[$target]:-20000}")
    [[ -z ${ROCM_CK_FUZZ_SECONDS:-} ]] || length=("-max_total_time=$ROCM_CK_FUZZ_SECONDS")
    ROCM_CK_FUZZ_TARGET=$target "$fuzzer" "${length[@]}" -timeout=20 -malloc_limit_mb=2100 -rss_limit_mb=4096 \
        -artifact_prefix="$BUILD/tests/fuzz/" "$target" >log 2>&1 || fail "$target: $(tail -n 60 log)"
    echo "$target: $(tail -n 1 log)"
done
