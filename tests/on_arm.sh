#!/usr/bin/env bash
# Runs the kernels' tests for 64-bit Arm on another processor, under emulation. Arguments go to
# pytest. It needs Debian's qemu-user and gcc-aarch64-linux-gnu, and no root: an Arm Python and its
# libraries are fetched once into build/arm. Emulation shows what is right, and nothing about speed.
set -euo pipefail
cd "$(dirname "$0")/.."
work="${GENOPRED_ARM_BUILD:-$PWD/build/arm}"
root="$work/root"

fetch_python() {
    mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial"
    touch "$work/apt/status"
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status"
        -o Dir::Cache="$work/apt" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
    for package in "$work"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    test -e "$root/lib" || ln -s usr/lib "$root/lib"
    cat > "$work/python" <<END
#!/bin/sh
export PYTHONHOME="$root/usr" PYTHONPATH="$work/installed:$work/libraries"
exec qemu-aarch64 -cpu neoverse-n1 -L "$root" "$root/usr/bin/python3" "\$@"
END
    chmod +x "$work/python"
}

fetch_libraries() {
    python -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' |
        pip install --quiet --target "$work/libraries" --only-binary :all: --no-compile \
            --python-version "$("$work/python" -c 'import platform; print(platform.python_version())')" \
            --platform manylinux_2_28_aarch64 --platform manylinux_2_17_aarch64 \
            --requirement /dev/stdin pytest hypothesis
}

configure() {
    cat > "$work/cross.ini" <<END
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
cython = 'cython'
python = '$work/python'
[built-in options]
c_args = ['-idirafter', '$root/usr/include']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
    meson setup "$work/objects" --cross-file "$work/cross.ini" --prefix "$work" \
        -Doptimization=1 -Ddebug=false -Dpython.bytecompile=-1 \
        -Dpython.platlibdir=installed -Dpython.purelibdir=installed
}

test -x "$work/python" || fetch_python
test -d "$work/libraries" || fetch_libraries
test -f "$work/objects/build.ninja" || configure
meson install -C "$work/objects" --quiet

# The sampler gives one chain on every path, so its long tests of posteriors would add nothing.
chosen="(neon or every_vector_path) and not posteriors"
test $# -gt 0 || set -- -k "$chosen" $(grep -rl vector_path tests --include 'test_*.py')
"$work/python" -P -m pytest --quiet -p no:cacheprovider "$@"
