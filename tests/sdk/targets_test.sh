# shellcheck shell=bash
# Binaries that were built for different sets of targets share one tree.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

fat sdk/specific a gfx1100,gfx90a:xnack-,gfx90a:xnack+
fat sdk/general b gfx11-generic,gfx90a
fat sdk/mixed c gfx1100,gfx90a:sramecc+ gfx11-generic,gfx90a:xnack-

for options in "" "--group gfx110X" "--group every=gfx1100,gfx90a --compact"; do
    rm -rf out
    # shellcheck disable=SC2086 # several words
    rocm-ck split sdk -o out --overlays $options >/dev/null
    rocm-ck verify out
    for gpu in gfx1100,gfx11-generic gfx90a:sramecc+:xnack-,gfx90a:sramecc+,gfx90a:xnack-,gfx90a; do
        overlay=$(rocm-ck ls --json out | jq -r --arg gpu "${gpu%%[,:]*}" \
            '.gpus[] | select(.name == $gpu or any(.also_serves[]; . == $gpu)).name')
        install_overlays installed out/{host,"$overlay"}
        for program in specific general mixed; do
            prints "$(on $gpu sdk/$program)" on $gpu installed/$program
        done
    done
done

# The same by AMD's rule, which asks only the first pack that lists a target.
rocm-ck split sdk -o plain >/dev/null
for program in specific general mixed; do
    for device in gfx1100,gfx11-generic gfx90a:sramecc+:xnack-; do
        /usr/bin/python3 -B "$SOURCE/tests/sdk/first_listed.py" sdk/$program plain/$program $device "$kpack"
    done
done
