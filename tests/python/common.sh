# shellcheck shell=bash
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

[[ -e $BUILD/python/rocm_ck/_native.abi3.so ]] || skip "the build found no headers of Python 3.10 or later"
export PYTHONDONTWRITEBYTECODE=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# find_python MODULE...: sets `python` to an interpreter that has them all.
find_python() {
    for python in python3 /usr/bin/python3; do
        "$python" -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' "$@" &&
            return
    done
    skip "no python3 has all of: $*"
}

# run_tests FOLDER
run_tests() {
    PYTHONPATH=$BUILD/python "$python" -m pytest -q -rs -p no:cacheprovider "$SOURCE/tests/python/$1"
}

need_index() {
    python3 -m pip download --quiet --no-deps --retries 1 -d downloads scikit-build-core ||
        skip "pip cannot get scikit-build-core"
}
