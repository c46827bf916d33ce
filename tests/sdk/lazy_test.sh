# shellcheck shell=bash
# The shim reads a unit's code when HIP does, and chooses it as the fat binary's HIP would.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

CODE_KIB=8192 fat libfat.so a gfx1030,gfx1100 gfx1030,gfx1100
rocm-ck split libfat.so -o out --link-shim --level 1 >/dev/null
cat >load.py <<'PYTHON'
import ctypes, os, re, signal, sys
def status(key):
    return re.search(key + r":\s*(\w+)", open("/proc/self/status").read())[1]
library = ctypes.CDLL(sys.argv[1])
exec(sys.argv[2])
PYTHON
thin() { /usr/bin/python3 load.py out/libfat.so "$1"; }
whole() { /usr/bin/python3 load.py ./libfat.so "$1"; }
export STAND_IN_GPU=gfx1030,
wanted=$(whole 'library.run()')
late_override='os.environ["HSA_OVERRIDE_GFX_VERSION"] = "10.3.0"; library.run()'

for loading in lazy eager; do
    export ROCM_CK_SHIM_LOADING=$loading
    gpus 100301
    same "$(thin "$late_override" 2>/dev/null)" "$wanted"
    gpus
    touch "$ROCM_CK_SYSROOT/dev/dxg"
    prints "$wanted" thin 'library.run()'
    mv out/.kpack packs
    expect 0 'libfat.so has no code installed for any GPU' thin 'library.run()'
    mv packs out/.kpack
    ROCM_CK_SHIM_TARGETS='gfx942; gfx1030' prints "$wanted" thin 'library.run()'
done

unset ROCM_CK_SHIM_LOADING
gpus 100300
(($(thin 'print(status("Threads"))') > 1)) || skip "this system does not permit userfaultfd"
(($(thin 'print(status("RssAnon"))') < $(whole 'print(status("RssAnon"))') + 2048)) || fail "code was read at once"
handlers='print(int(status("SigCgt"), 16) & 0x7fffffff)'
same "$(thin "$handlers")" "$(whole "$handlers")"

gpus 110000
prints "$wanted" thin "$late_override"
gpus 100300
prints "$wanted"$'\n'"$wanted" thin 'os.wait() if os.fork() else 0; library.run()'
prints "$wanted" thin 'os.closerange(3, 1000); held = [open("load.py") for _ in range(9)]; library.run()'
prints "$wanted" thin 'os.fork() and os._exit(os.wait()[1]); os.closerange(3, 1000); os.chdir("/"); library.run()'
same "$(thin 'import threading
for _ in range(8): threading.Thread(target=library.run).start()' | sort -u)" "$(sort <<<"$wanted")"

# From a constructor, the reader holds the dynamic loader's lock. Errors are thrown on the way, too.
echo 'int run(void); __attribute__((constructor)) static void early(void) { run(); }' >early.c
cc -shared -fPIC early.c "$PWD/out/libfat.so" -o libearly.so
prints "$wanted" timeout 60 /usr/bin/python3 load.py ./libearly.so pass
truncate -s 100 out/.kpack/*gfx1030*
expect 0 'no code for gfx1030' timeout 60 /usr/bin/python3 load.py ./libearly.so pass
