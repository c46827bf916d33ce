# shellcheck shell=bash
# Which part each file of a kernel database goes to.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

code_object gfx90a:xnack+ sdk/library/T_fallback_gfx90a-xnack+.hsaco
code_object gfx942 sdk/unheard-of/nameless.bin
cp sdk/unheard-of/nameless.bin sdk/library/misnamed_gfx90a.co
code_object gfx1100 sdk/images/amd-gfx11xx/built-for-one.hsaco
samples bundle sdk/library/one.co a gfx1100
samples bundle sdk/library/two.co a gfx1100,gfx942
put sdk/library/{T_lazy_gfx90a.dat,T_fallback.dat,gfx950/Manifest.txt,gfx950/T.dat.zlib,T_gfx1100.dat} \
    sdk/db/{gfx942130.HIP.fdb.txt,gfx942e4.db.txt,gfx90878.kdb,gfx1030_36.kdb,gfx90a_gfx942.txt} \
    sdk/images/amd-gfx{110x,115x,11xx,13xx}/kernel.aks2 \
    sdk/{share/doc/gfx942.txt,include/gfx942/tile.inc,library/gfx950/README,tune_gfx942.py,sm80.json} \
    sdk/prefix-gfx942/{bin/tool,data}
ln -s nameless.bin sdk/unheard-of/link
ln -s link sdk/unheard-of/link-to-link
ln -s gfx1030_36.kdb sdk/db/gfx1031_40.kdb
ln -s library sdk/library64
ln sdk/library/T_gfx1100.dat sdk/library/U_gfx1100.dat
mkdir sdk/empty
fat sdk/lib/libMIOpenCK_gfx942.so a gfx942
fat sdk/lib/libneeded_gfx942.so a gfx942
fat sdk/lib/libboth.so a gfx942,gfx1100
patchelf --add-needed libneeded_gfx942.so sdk/lib/libboth.so

# placed OPTION... <<<'PART FILE...'
placed() {
    local part file files
    rocm-ck split sdk --dry-run --json "$@" 2>/dev/null >plan.json
    while read -r part files; do
        for file in $files; do
            same "$file: $(jq -r --arg file "$file" '.files[] | select(.path == $file).part' plan.json)" "$file: $part"
        done
    done
}
placed <<'END'
gfx90a  library/T_lazy_gfx90a.dat library/T_fallback_gfx90a-xnack+.hsaco
gfx950  library/gfx950/Manifest.txt library/gfx950/T.dat.zlib
gfx1100 library/T_gfx1100.dat library/one.co .kpack/sdk_gfx1100.kpack
gfx942  db/gfx942130.HIP.fdb.txt db/gfx942e4.db.txt library/misnamed_gfx90a.co lib/libMIOpenCK_gfx942.so
gfx942  unheard-of/nameless.bin unheard-of/link unheard-of/link-to-link
gfx908  db/gfx90878.kdb
gfx1030 db/gfx1030_36.kdb
gfx1031 db/gfx1031_40.kdb
gfx11xx images/amd-gfx11xx/kernel.aks2 images/amd-gfx11xx/built-for-one.hsaco
host    library/T_fallback.dat library/two.co db/gfx90a_gfx942.txt images/amd-gfx13xx/kernel.aks2 library64
host    share/doc/gfx942.txt include/gfx942/tile.inc library/gfx950/README tune_gfx942.py sm80.json
host    prefix-gfx942/data lib/libneeded_gfx942.so lib/libboth.so
END
placed --exclude 'gfx9421*' --assign images/amd-gfx13xx=gfx1300 --assign '*.json=gfx110X' --group gfx110X <<'END'
host    db/gfx942130.HIP.fdb.txt
gfx1300 images/amd-gfx13xx/kernel.aks2
gfx110x sm80.json library/T_gfx1100.dat images/amd-gfx110x/kernel.aks2 .kpack/sdk_gfx110x.kpack
END
expect 0 'gfx13xx is no GPU or family.*gfx908 +db/gfx90878.kdb +its name says gfx908' \
    rocm-ck split sdk -o never --dry-run
[[ ! -e never ]] || fail "a dry run wrote something"
expect 0 "--exclude 'typo' matches no file" rocm-ck split sdk -o never --dry-run --exclude typo
refuses 'mi300 is not host, a processor' rocm-ck split sdk -o never --assign 'db=mi300'
refuses 'in two groups' rocm-ck split sdk -o never --group gfx110X --group 'big=gfx1100;gfx942'

# Each overlay has the families that cover it, and all of them together are the input.
expect 0 'GPU +BEFORE +AFTER.*gfx1151 .*gfx115x, gfx11xx' rocm-ck split sdk -o out --overlays
same "$(files_in out/gfx1101/images)" \
    "amd-gfx110x/kernel.aks2 amd-gfx11xx/built-for-one.hsaco amd-gfx11xx/kernel.aks2"
same "$(names_in out/gfx1151/images)" "amd-gfx115x amd-gfx11xx"
same "$(cat out/gfx1031/db/gfx1031_40.kdb)" db/gfx1030_36.kdb
[[ out/gfx1100/library/T_gfx1100.dat -ef out/gfx1100/library/U_gfx1100.dat ]] || fail "a hard link is lost"
[[ -d out/host/empty && ! -e out/host/images/amd-gfx11xx && ! -e out/gfx11xx ]] || fail "$(find out -type d)"
install_overlays all out/*
diff -r --no-dereference -x .kpack -x libboth.so -x libneeded_gfx942.so sdk all
expect 0 '^out: ok, 2 split files and 2 packs$' rocm-ck verify out
install_overlays one out/{host,gfx1100}
expect 0 'ok.*not installed: gfx942' rocm-ck verify one

rocm-ck split sdk -o out --overlays --json 2>/dev/null >sizes.json
bytes() { find "$@" -type f -printf '%i %s\n' | sort -u | awk '{ sum += $2 } END { print sum }'; }
same "$(jq '.gpus[] | select(.name == "gfx1100") | .bytes_before, .bytes_after' sizes.json)" \
    "$(bytes sdk && bytes out/{host,gfx1100})"

# Splitting again moves a file, and a split tree remembers the rules.
rocm-ck split sdk -o out --overlays --exclude 'gfx90878*' &>/dev/null
[[ -e out/host/db/gfx90878.kdb && ! -e out/gfx908 ]] || fail "$(find out -name 'gfx908*')"
rocm-ck split sdk -o grouped --group 'rdna3=gfx1100 gfx1101' --pack-dir lib/packs &>/dev/null
same "$(names_in grouped/lib/packs)" "sdk.split-rules sdk_gfx942.kpack sdk_rdna3.kpack"
same "$(rocm-ck ls --json grouped | jq -c '.gpus[] | select(.name == "rdna3") | .parts, .also_serves')" \
    $'["gfx110x","gfx11xx","rdna3"]\n["gfx1100","gfx1101"]'
refuses 'must be a relative path' rocm-ck split sdk -o never --pack-dir ../packs

# What has no fat binary, or is split already, comes out as it went in.
for tree in grouped sdk/db sdk/share sdk/empty; do
    rocm-ck split $tree -o again --name sdk &>/dev/null
    diff -r --no-dereference $tree again
    rm -r again
done

rocm-ck prune sdk -o pruned --keep 'gfx1101; gfx1031 gfx1100,' &>/dev/null
same "$(files_in pruned/db)" "gfx1030_36.kdb gfx1031_40.kdb gfx90a_gfx942.txt"
same "$(names_in pruned/images)" "amd-gfx110x amd-gfx11xx amd-gfx13xx"
for file in lib/libboth.so library/two.co; do
    same "$(rocm-ck ls --json pruned/$file | jq -r '.entries[].target')" gfx1100
done
refuses 'no code for gfx1201, only for' rocm-ck prune sdk -o never --keep gfx1201
