# shellcheck shell=bash
# A member of over 4 GiB with a small one after it, and more members than a plain zip can count.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

fat files/demo/lib.so a gfx942
put files/demo/z_gfx942.dat
truncate -s 4100M files/demo/big_gfx942.dat
mkdir files/demo/many
(cd files/demo/many && seq 66000 | xargs touch)
samples wheel files demo-1.0-py3-none-linux_x86_64.whl
rocm-ck split demo-*.whl -o out
samples check out/*

installed() {
    same "$(size_of env/lib/*/site-packages/demo/big_gfx942.dat)" $((4100 << 20))
    cmp env/lib/*/site-packages/demo/z_gfx942.dat files/demo/z_gfx942.dat
    same "$(find env/lib/*/site-packages/demo/many -type f | wc -l)" 66000
    rm -r env
}
new_environment env
pip_in env install --quiet --find-links out 'demo[device-all]'
installed
command -v uv >/dev/null || skip "pip installed it, and uv is not here to try"
new_environment env
uv --no-config --offline --cache-dir cache pip install --python env/bin/python --no-index --find-links out 'demo[device-all]'
installed
