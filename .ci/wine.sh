# Windows CPython under Wine, for the stages that need it. It follows common.sh.
windows=$CI_WORK/windows
export WINEPREFIX=$windows/prefix WINEDEBUG=-all WINEPATH="Z:$windows/python;Z:$windows/python/Library/bin"
# Wine would ask mountmgr about the drive at each stat, which makes that eight times as slow.
export WINEDLLOVERRIDES="ucrtbase=n,b;winedbg.exe,mscoree,mshtml,mountmgr.sys=d" LC_ALL=C.UTF-8

if ! command -v wine >/dev/null || ! command -v x86_64-w64-mingw32-ld >/dev/null; then
    retried apt-get update -qq
    retried env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        wine wine64 binutils-mingw-w64-x86-64 >/dev/null
fi

if [ ! -e "$windows/ready" ]; then
    rm -rf "$windows"
    retried micromamba create -qy -p "$windows/python" -c conda-forge --platform win-64 python=3.11 >/dev/null
    # Wine 8 lacks this library, which every extension written in Rust imports.
    printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng=advapi32.SystemFunction036\n' >"$windows/random.def"
    x86_64-w64-mingw32-as -o "$windows/empty.o" /dev/null
    x86_64-w64-mingw32-ld --shared -e 0 -o "$windows/python/bcryptprimitives.dll" "$windows"/{empty.o,random.def}
    wine winecfg -v win10 >/dev/null 2>&1
    wineserver --wait
    mkdir -p "$WINEPREFIX/drive_c/windows/Fonts"
    cp /usr/share/fonts/truetype/dejavu/*.ttf "$WINEPREFIX/drive_c/windows/Fonts"
    touch "$windows/ready"
fi

# Runs a Windows program. Python starts under Wine 8 only if all three standard streams are pipes.
on_windows() { { : | wine "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat; }

# Makes the virtual environment $1, and fills it from outside, which is much faster. The rest goes to `uv pip install`.
windows_venv() {
    [ -e "$1/Scripts/pip.exe" ] || on_windows "$windows/python/python.exe" -m venv "Z:$1"
    uv pip install --python python3 --python-platform x86_64-pc-windows-msvc --python-version 3.11 \
        --target "$1/Lib/site-packages" "${@:2}"
}

# Wine's own services would otherwise start with a program, and hold its pipes open.
start_wine() {
    wineserver --persistent
    wine wineboot </dev/null >/dev/null 2>&1
}

restart_wine() {
    wineserver --kill || :
    wineserver --wait
    start_wine
}

at_exit 'wineserver --kill'
start_wine
