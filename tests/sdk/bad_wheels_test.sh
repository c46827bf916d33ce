# shellcheck shell=bash
# A bad wheel gets one line that names what is wrong, and nothing is written.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

fat files/demo/lib.so a gfx942
good=good/demo-1.0-py3-none-linux_x86_64.whl
bad=${good#*/}
mkdir good
samples wheel files $good

refused() {
    cp "$bad" before
    refuses "$1" rocm-ck split "$bad" -o new/out
    [[ ! -e new ]] || fail "something was left: $(find new)"
    cmp before "$bad"
}
# with REGEX NAME [SIZE]
with() {
    cp $good "$bad"
    samples add "$bad" "${@:2}"
    refused "$1"
}

for name in ../escaped /escaped demo/../../escaped 'demo\..\..\escaped' C:escaped; do
    with "$bad: member .*escaped leads out of its directory" "$name"
done
with 'does not have a plain name' demo/./other
with 'two members named demo/lib.so' demo/lib.so
with 'member demo/lib.so is a file, and demo/lib.so/x needs' demo/lib.so/x
with 'are installed as one file' demo-1.0.data/platlib/demo/lib.so
with 'has both' other-1.0.dist-info/METADATA
with 'demo_gfx942.kpack is named like the new packs' demo.device/demo_gfx942.kpack
with 'demo.device is in the way' demo.device
with 'member huge has 100000000000 bytes, and the limit is 64 GiB' huge 100000000000
with 'member bomb has more than the 10 bytes' bomb 10
with 'member short is damaged' short 5000

for size in 0 10 1000 $(($(size_of $good) - 1)); do
    head -c "$size" $good >"$bad"
    refused "$bad: it is not a zip archive, or it is cut short"
done
cp $good "$bad"
printf damage | dd of="$bad" bs=1 seek=3000 conv=notrunc status=none
refused 'member demo/lib.so'
samples wheel files "$bad" 'Provides-Extra: Device_gfx942'
refused 'has an extra named Device_gfx942'
echo trailer >>files/demo/lib.so
samples wheel files "$bad"
refused "$bad: demo/lib.so: 8 bytes follow"
expect 0 '' rocm-ck split "$bad" -o kept --exclude lib.so
refuses 'would replace the input' rocm-ck split $good -o good
bad=demo.whl
cp $good $bad
refused 'its name is not NAME-VERSION'
