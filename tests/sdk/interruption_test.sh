# shellcheck shell=bash
# However a run ends, each host file has its own code and nothing else is left.
# shellcheck source=common.sh
source "$SOURCE/tests/sdk/common.sh"

for build in 1 2; do
    fat fat$build/a a$build gfx942,gfx1100
    fat fat$build/b b$build gfx942,gfx1100
done
rocm-ck split fat1 -o first --name sdk >/dev/null
rocm-ck split fat2 -o second --name sdk >/dev/null

# Stops the run just before the file STOP_AT that gets its name in out/.
cat >stop.c <<'C'
#include <fcntl.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int rename(const char* from, const char* to) {
    static int count;
    const int staging = strstr(to, ".rocm-ck-") != 0;
    if (staging == (getenv("WHILE_STAGING") != 0) && ++count == atoi(getenv("STOP_AT"))) {
        const int number = atoi(getenv("STOP_BY"));
        if (number == 0)
            return errno = ENOSPC, -1;
        kill(getpid(), number);
        usleep(staging ? 30000000 : 20000);
    }
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
C
cc -shared -fPIC stop.c -o stop.so
# stopped AT SIGNAL: 0 for a full disk.
stopped() {
    rm -rf out
    cp -a first out
    status=0
    env --default-signal STOP_AT="$1" STOP_BY="$2" LD_PRELOAD="$PWD/stop.so" \
        rocm-ck split fat2 -o out --name sdk &>/dev/null || status=$?
}
no_debris() { same "$(find out -name '.rocm-ck-*')" ""; }

for signal in 0 9 15; do
    for at in 1 2 3 4 5 6; do
        stopped $at $signal 2>/dev/null
        case $signal in
        0) same $status 1 ;;
        9) same $status 137 ;;
        15) diff -r second out ;; # It waits for the last file.
        esac
        rocm-ck verify out >/dev/null
        for program in a b; do
            expect 0 '^ran gfx942 [0-9]+$' on gfx942 out/$program
            [[ $output == "$(on gfx942 fat1/$program)" || $output == "$(on gfx942 fat2/$program)" ]] || fail "$output"
        done
        ((signal == 9)) || no_debris
    done
done
for signal in 1 2 15; do
    WHILE_STAGING=1 stopped 1 $signal 2>/dev/null
    same $status $((128 + signal))
    diff -r first out
done

# What a SIGKILL leaves is passed over, and the next run removes it.
WHILE_STAGING=1 stopped 2 9 2>/dev/null
compgen -G 'out/.rocm-ck-*' >/dev/null
rocm-ck split out -o copy >/dev/null
diff -r first copy
rocm-ck split fat2 -o out --name sdk >/dev/null
diff -r second out

# Of two runs at once that claim one name, one is refused. With two names, both succeed.
CODE_KIB=2000 fat big/a a gfx942
CODE_KIB=2000 fat big/b b gfx942
for names in 'x x 1' 'x y 2'; do
    read -r first second survivors <<<"$names"
    rm -r out
    rocm-ck split big/a -o out --name "$first" &>a.log &
    rocm-ck split big/b -o out --name "$second" &>b.log || true
    wait $! || true
    expect 0 "ok, $survivors split file" rocm-ck verify out
    same "$(cat a.log b.log | grep -c 'choose another --name' || true)" $((2 - survivors))
    no_debris
done
