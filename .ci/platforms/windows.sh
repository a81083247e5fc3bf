#!/bin/sh
# windows.sh FOLDER VERSION REQUIREMENT...: conda-forge's Windows Python under Wine.
# Needs `apt-get install --no-install-recommends wine wine64`, micromamba and pip.
# Give PYTHONPATH with its drive, as Z:$PWD. For notebooks, ask for 3.12 and rpds-py==0.18.0.
# Its last line is the command that starts that Python.
set -eu
mkdir -p "$1"
work=$(cd "$1" && pwd) version=$2
shift 2

micromamba create -q -y -p "$work/env" -c conda-forge --platform win-64 "python=$version" >&2
rm -f "$work/env/DLLs/_wmi.pyd"  # Wine aborts in it, and `platform` does without
# pip takes this machine's word on markers, so what only Windows needs is named too.
python3 -m pip install --quiet --upgrade --no-compile --target "$work/env/Lib/site-packages" \
    --python-version "$version" --only-binary=:all: --platform win_amd64 \
    --no-warn-conflicts colorama tzdata "$@" >&2
echo 'import _winapi; vars(_winapi).pop("CopyFile2", 0)  # Wine 8 aborts in it' \
    > "$work/env/Lib/site-packages/wine.pth"

# Microsoft's C runtime comes with the Python. Wine's own lacks functions that NumPy calls.
cat > "$work/python" <<END
#!/bin/sh
export WINEPREFIX="$work/wine" WINEDEBUG=-all WINEPATH="Z:$work/env/Library/bin"
export WINEDLLOVERRIDES="ucrtbase,vcruntime140,vcruntime140_1,msvcp140=n,b;winedbg.exe=d"
export OPENBLAS_CORETYPE=Nehalem  # with newer kernels, the BLAS of NumPy crashes under Wine 8
exec wine "$work/env/python.exe" "\$@"
END
chmod +x "$work/python"
WINEPREFIX="$work/wine" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml=" wine winecfg -v win10 >&2
echo "$work/python"
