# shellcheck shell=bash
# Compiles the translation units that the other tests link.
# shellcheck source=common.sh
source "$SOURCE/tests/split/common.sh"
rm -rf "$objects"
mkdir -p "$objects"
cd "$objects"

all=(--offload-arch=gfx90a:xnack+ --offload-arch=gfx90a:xnack- --offload-arch=gfx1100)
"$CLANG" -O1 -g -gdwarf-4 -fPIC -c "$here/program/main.cpp" -o main.o
for n in 1 2 3; do
    compile_unit $n plain$n.o "${all[@]}"
    compile_unit $n rdc$n.o "${all[@]}" -fgpu-rdc --no-offload-new-driver
done
compile_unit 1 compressed1.o "${all[@]}" --offload-compress
COMPRESSED_BUNDLE_FORMAT_VERSION=2 compile_unit 2 compressed2.o "${all[@]}" --offload-compress
compile_unit 3 compressed3.o "${all[@]}" --offload-compress
compile_unit 2 lacking2.o --offload-arch=gfx1100
compile_unit 3 generic3.o --offload-arch=gfx11-generic --offload-arch=gfx1100 -mcode-object-version=6

# with_bundle NUMBER OUTPUT COMPRESS ID...: a unit whose entries hold made-up bytes.
with_bundle() {
    /usr/bin/python3 - "${@:3}" >"$scratch/bundle" <<'PYTHON'
import hashlib, struct, sys, zlib
ids = [b"host-x86_64-unknown-linux-gnu-"] + [text.encode() for text in sys.argv[2:]]
header, body = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids)), b""
for name in ids:
    code = b"" if name.startswith(b"host") else hashlib.shake_128(name).digest(64) * 128
    header += struct.pack("<QQQ", 4096 + len(body), len(code), len(name)) + name
    body += code
plain = header.ljust(4096, b"\0") + body
if sys.argv[1] == "zlib":
    stream = zlib.compress(plain)
    fields = struct.pack("<HHII", 2, 0, 24 + len(stream), len(plain))
    plain = b"CCOB" + fields + hashlib.md5(plain).digest()[:8] + stream
sys.stdout.buffer.write(plain)
PYTHON
    compile_unit "$1" "$2" --cuda-host-only --no-offload-new-driver \
        -Xclang -fcuda-include-gpubinary -Xclang "$scratch/bundle"
}
with_bundle 1 foreign1.o plain hipv4-amdgcn-amd-amdhsa--gfx1100 \
    hip-spirv64-amd-amdhsa--amdgcnspirv sycl-riscv64-unknown-elf--rv64
with_bundle 1 tiny1.o zlib hipv4-amdgcn-amd-amdhsa--gfx1100 hipv4-amdgcn-amd-amdhsa--gfx90a

link_with_hip program main.o plain{1,2,3}.o
link_with_hip libunits.so -shared -Wl,-soname,libunits.so plain{1,2,3}.o
expect 0 'gfx1100.*gfx1100.*gfx1100.*unwound' env STAND_IN_GPU=gfx1100, ./program
