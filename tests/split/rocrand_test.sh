# shellcheck shell=bash
# Debian's rocRAND, on Debian's HIP with no device.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"
export LD_LIBRARY_PATH=$BUILD/lib
fat=/usr/lib/x86_64-linux-gnu/librocrand.so.1
[[ -e $fat ]] || skip "librocrand1 is not installed"
gpus 90010

host_functions() {
    /usr/bin/python3 - "$1" <<'PYTHON'
import ctypes, sys
library, version = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
assert library.rocrand_get_version(ctypes.byref(version)) == 0
print(version.value, library.rocrand_get_version(None))
print(library.rocrand_create_generator(ctypes.byref(ctypes.c_void_p()), 12345))
PYTHON
}
wanted=$(host_functions $fat)
[[ $wanted == [1-9]* ]] || fail "no version: $wanted"

rocm-ck split $fat -o split
rocm-ck split $fat -o linked --link-shim --level 1 --strip-debug
rocm-ck prune $fat -o pruned.so --keep gfx1030
objects_come_back 7 $fat split/librocrand.so.1
rocm-ck verify split/.kpack/*
same "$(find split/.kpack -type f | wc -l)" 6
(($(size_of split/librocrand.so.1) < 13100000)) || fail "the host file is too large"
(($(size_of pruned.so) < 15500000)) || fail "the pruned file is too large"
prints "$wanted" preloaded host_functions split/librocrand.so.1
prints "$wanted" host_functions ./pruned.so
strip linked/librocrand.so.1
# shellcheck disable=SC2016 # the loader expands it
patchelf --set-rpath '$ORIGIN' linked/librocrand.so.1
prints "$wanted" host_functions linked/librocrand.so.1
ROCM_CK_SHIM_LOADING=eager ROCM_CK_LOG=debug expect 0 'supplying librocrand.so.1#0 for gfx90a:xnack-' host_functions linked/librocrand.so.1
