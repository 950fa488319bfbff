#!/usr/bin/env bash
# Builds the C libraries, and installs them with their header and pkg-config file.
set -euo pipefail

if [ $# -lt 1 ] || [ $# -gt 2 ] || [[ $1 == -* ]]; then
    echo "usage: $0 PREFIX [release|dev]" >&2
    exit 2
fi
prefix=$1
profile=${2:-release}
here=$(dirname "$0")
target=${CARGO_TARGET_DIR:-$here/../../target}
built=$target/${profile/#dev/debug}

cargo build --manifest-path "$here/Cargo.toml" --target-dir "$target" --profile "$profile" --locked
id=$(cargo pkgid --manifest-path "$here/Cargo.toml")

mkdir -p "$prefix/include" "$prefix/lib/pkgconfig"
install -m 644 "$here/include/ipujit.h" "$prefix/include"
install -m 644 "$built/libipujit_c.a" "$prefix/lib/libipujit.a"
if [ "$(uname)" = Darwin ]; then
    install -m 755 "$built/libipujit_c.dylib" "$prefix/lib/libipujit.dylib"
    install_name_tool -id @rpath/libipujit.dylib "$prefix/lib/libipujit.dylib"
else
    install -m 755 "$built/libipujit_c.so" "$prefix/lib/libipujit.so"
fi
sed "s/@VERSION@/${id##*[@#]}/" "$here/ipujit.pc.in" >"$prefix/lib/pkgconfig/ipujit.pc"
