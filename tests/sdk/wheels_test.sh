# shellcheck shell=bash
# A fat wheel becomes a host wheel and device wheels, which pip installs, upgrades and removes.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"
export LD_LIBRARY_PATH=$stand_in
tags=py3-none-manylinux_2_17_x86_64.manylinux2014_x86_64

for version in 1.0 2.0rc1+rocm7; do
    rm -rf files
    fat files/demo/deep/er/libone.so $version gfx942,gfx1100,gfx11-generic
    fat files/libtop.so top gfx942,gfx11-generic
    fat files/My_Demo-$version.data/scripts/tool tool gfx942
    fat files/My_Demo-$version.data/purelib/libpure.so pure gfx942
    put files/demo/{__init__.py,table.bin,'a,"é".txt',images/amd-gfx{110x,115x,11xx}/kernel.aks2} \
        files/My_Demo-$version.data/data/share/T_gfx942.dat
    : >files/demo/__init__.py
    LINE_END=$'\r\n' samples wheel files My_Demo-$version-$tags.whl 'Provides-Extra: test' 'Requires-Python: >=3.8'
    expect 0 'gfx942 ' rocm-ck split My_Demo-$version-$tags.whl -o out --assign table.bin=sm_90
    cp -r files fat-$version
done
input=My_Demo-1.0-$tags.whl
host=$(echo out/My_Demo-1.0-*.whl)
[[ $host =~ -py3-none-manylinux_2_([0-9]+)_x86_64.whl$ && ${BASH_REMATCH[1]} -ge 28 ]] || fail "$host"
samples check out/*
rocm-ck verify out
/usr/bin/python3 -m wheel unpack "$host" -d unpacked >/dev/null
twine check --strict out/*-1.0-* >/dev/null
TZ=Asia/Tokyo rocm-ck split $input -o again -j 3 --assign table.bin=sm_90 &>/dev/null
for wheel in again/*; do
    cmp "$wheel" "out/${wheel#*/}"
done
same "$(for wheel in again/*; do unzip -Z1 "$wheel"; done | sort | uniq -d)" ""

new_environment env
site=$(echo env/lib/python3*/site-packages)
before=$(files_in env)
install() { expect 0 '' pip_in env install --no-compile --find-links out "$@"; }
run() { /usr/bin/python3 -c 'import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).run())' "$1"; }
# as_fat VERSION FILE
as_fat() { prints "$(run "fat-$1/$2")" run "$site/$2"; }
export ROCM_CK_SHIM_TARGETS=gfx942 STAND_IN_GPU=gfx942,

# A miss says what to install, and that works.
install my-demo==1.0
expect 1 "no code for gfx942: .*pip install '(My_Demo\[device-gfx942\]==1.0)'" run "$site/libtop.so"
host_only=$(files_in env)
install "${BASH_REMATCH[1]}"
as_fat 1.0 libtop.so
as_fat 1.0 demo/deep/er/libone.so
prints "$(run fat-1.0/*.data/purelib/libpure.so)" run "$site/libpure.so"
prints "$(fat-1.0/My_Demo-1.0.data/scripts/tool)" env/bin/tool
[[ -e env/share/T_gfx942.dat ]] || fail "no data file"

# The host alone is upgraded, and refuses the old code until its part follows.
install --pre --upgrade my-demo
expect 1 'another build.*pip install' run "$site/demo/deep/er/libone.so"
install --pre --upgrade 'my-demo[device-gfx942]'
as_fat 2.0rc1+rocm7 demo/deep/er/libone.so
install 'my-demo[device-gfx942]==1.0'
expect 0 '' pip_in env uninstall -y my-demo-device-gfx942
same "$(files_in env)" "$host_only"

# Generic code and families: each GPU has what covers it, and keeps it when another's goes.
install 'my-demo[device-gfx1101,device-gfx1151]==1.0'
same "$(names_in "$site/demo/images")" "amd-gfx110x amd-gfx115x amd-gfx11xx"
expect 0 '' pip_in env uninstall -y my-demo-device-gfx110x
same "$(names_in "$site/demo/images")" "amd-gfx115x amd-gfx11xx"
ROCM_CK_SHIM_TARGETS=gfx1151 STAND_IN_GPU=gfx11-generic, as_fat 1.0 libtop.so

install 'my-demo[device-sm_90]==1.0'
[[ -e $site/demo/table.bin ]] || fail "the part for sm_90 is not installed"

extras=$(unzip -p "$host" '*/METADATA' | sed -n '/^\r$/q; s/^Provides-Extra: \(.*\)\r/\1/p' | paste -sd ,)
[[ $extras == test,device-all,* && $extras == *gfx1103* ]] || fail "$extras"
install "my-demo[$extras]==1.0"
[[ $output != *WARNING* ]] || fail "$output"
mapfile -t installed < <(pip_in env freeze | sed 's/==.*//')
same ${#installed[@]} "$(find again -type f | wc -l)"
expect 0 '' pip_in env uninstall -y "${installed[@]}"
same "$(files_in env)" "$before"

if command -v uv >/dev/null; then
    for mode in hardlink symlink; do
        uv=(uv --quiet --no-config --offline --cache-dir "$PWD/cache" pip)
        "${uv[@]}" install --python env/bin/python --no-index --find-links out --link-mode $mode 'my-demo[device-gfx942,device-sm_90]==1.0'
        as_fat 1.0 demo/deep/er/libone.so
        "${uv[@]}" uninstall --python env/bin/python my-demo my-demo-device-{gfx942,sm-90}
        same "$(files_in env | sed 's/^.lock //')" "$before"
    done
else
    echo "uv is not installed, so only pip was tried"
fi

# What is split already, or has no device code, comes out as it went in.
for wheel in "$host" out/*gfx942-1.0*; do
    rocm-ck split "$wheel" -o same &>/dev/null
    cmp "$wheel" "same/${wheel#*/}"
done
rm again/*gfx942*
expect 1 'libtop.so has no code for gfx942' rocm-ck verify again

expect 0 'tool has no code for any GPU that is kept' rocm-ck prune $input -o pruned --keep gfx1151
samples check pruned/$input
unzip -q pruned/$input -d small
same "$(names_in small/demo/images)" "amd-gfx115x amd-gfx11xx"
same "$(rocm-ck ls --json small/libtop.so | jq -r '.entries[].target')" gfx11-generic

rocm-ck split $input -o debug --debug-pack debug/demo.kdebug &>/dev/null
unzip -p debug/my_demo_device_debug-*.whl '*.kdebug' | cmp - debug/demo.kdebug
