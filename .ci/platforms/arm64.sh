#!/bin/sh
# arm64.sh FOLDER VERSION REQUIREMENT...: conda-forge's 64-bit Arm Python, with Arm wheels, under qemu-user.
# Needs apt-get (updated), micromamba and pip. It installs nothing outside FOLDER.
# Its last line is the command that starts that Python.
set -eu
mkdir -p "$1"
work=$(cd "$1" && pwd) version=$2
shift 2

# Unpacked, since installing the package may register binfmt handlers.
(cd "$work" && apt-get -qq download qemu-user-static && dpkg-deb -x qemu-user-static_*.deb qemu) >&2

# The C library, through an apt with a state of its own.
mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial"
: > "$work/apt/status"
apt_arm() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$work/apt" \
        -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" "$@" >&2
}
apt_arm update
(cd "$work/apt" && apt_arm download libc6 && dpkg-deb -x libc6_*.deb "$work/root")

CONDA_OVERRIDE_GLIBC=2.28 micromamba create -q -y -p "$work/env" -c conda-forge \
    --platform linux-aarch64 "python=$version" libstdcxx >&2
python3 -m pip install --quiet --upgrade --no-compile --no-warn-conflicts \
    --target "$work/env/lib/python$version/site-packages" --python-version "$version" \
    --only-binary=:all: --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 \
    "$@" >&2

# Python takes sys.executable from argv[0], so the processes that tests start are emulated too.
cat > "$work/env/bin/emulated" <<END
#!/bin/sh
exec "$work/qemu/usr/bin/qemu-aarch64-static" -L "$work/root" -cpu "\${QEMU_CPU:-neoverse-n1}" \\
    -0 "$work/env/bin/emulated" "$work/env/bin/python$version" "\$@"
END
chmod +x "$work/env/bin/emulated"
echo "$work/env/bin/emulated"
