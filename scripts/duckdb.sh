#!/usr/bin/env bash
# duckdb.sh FOLDER: puts DuckDB's library and header there, unless the machine has one that is new
# enough. It needs npm and python3, whose registries it takes from their own settings.
set -euo pipefail

# Debian 12 has no DuckDB. Its makers publish the library on npm and the header on PyPI.
DUCKDB_VERSION=2.0.1
DUCKDB_NPM_VERSION=2.0.1-r.1
DUCKDB_X64_SHA256=e060479ee5ed9d9fa7de33ee9985ea81833d9ada1994cfb4598ea4852119a6bf
DUCKDB_ARM64_SHA256=1dd419d164b0e035217173a85a79c6bfb40ffb2122368a5da4160e8b76914abb
DUCKDB_SOURCE_SHA256=5b3f493140e35b75298ee0fc606d98e3065e8601e64fe81b09326de7a6fd68e0

folder=$1

die() {
  echo "duckdb.sh: $*" >&2
  exit 1
}

system_has_duckdb() {
  local version
  "${CXX:-c++}" -x c++ - -o "$scratch/probe" -lduckdb 2>/dev/null <<'END' || return 1
#include <duckdb.h>
#include <cstdio>
int main() { std::puts(duckdb_library_version()); }
END
  version=$("$scratch/probe" 2>/dev/null) || return 1
  printf '%s\n' "$DUCKDB_VERSION" "${version#v}" | sort --version-sort --check=quiet
}

# unpack ARCHIVE SHA256 MEMBER FILE
unpack() {
  sha256sum --check --status <<<"$2  $1" || die "${1##*/} does not have the checksum $2"
  mkdir -p "$(dirname "$4")"
  tar --extract --gzip --to-stdout --file "$1" "$3" >"$4"
}

download() {
  local architecture checksum
  case "$(uname -sm)" in
    "Linux x86_64") architecture=x64 checksum=$DUCKDB_X64_SHA256 ;;
    "Linux aarch64") architecture=arm64 checksum=$DUCKDB_ARM64_SHA256 ;;
    *) die "install DuckDB $DUCKDB_VERSION or later: none is pinned for $(uname -sm)" ;;
  esac
  command -v npm >/dev/null || die "install npm, or DuckDB $DUCKDB_VERSION or later"
  echo "downloading DuckDB $DUCKDB_VERSION into $folder" >&2

  local package=@duckdb/node-bindings-linux-$architecture@$DUCKDB_NPM_VERSION
  (cd "$scratch" && npm pack --loglevel=error "$package" >/dev/null)
  unpack "$scratch"/*.tgz "$checksum" package/libduckdb.so "$folder/lib/libduckdb.so"
  unpack "$scratch"/*.tgz "$checksum" package/LICENSE "$folder/LICENSE"

  # pip runs a source package's build script to read its metadata, so it checks the hash first.
  # While pip builds martsync itself, PYTHONPATH hides every installed package.
  unset PYTHONPATH
  python3 -m venv "$scratch/venv"
  echo "duckdb==$DUCKDB_VERSION --hash=sha256:$DUCKDB_SOURCE_SHA256" >"$scratch/source.txt"
  "$scratch/venv/bin/pip" --quiet --disable-pip-version-check \
    download --no-deps --no-binary duckdb --dest "$scratch" -r "$scratch/source.txt"
  unpack "$scratch/duckdb-$DUCKDB_VERSION.tar.gz" "$DUCKDB_SOURCE_SHA256" \
    "duckdb-$DUCKDB_VERSION/external/duckdb/src/include/duckdb.h" "$folder/include/duckdb.h"
  echo "$DUCKDB_VERSION" >"$folder/version"
}

[[ $(cat "$folder/version" 2>/dev/null) != "$DUCKDB_VERSION" ]] || exit 0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
if system_has_duckdb; then
  rm -f "$folder"/{lib/libduckdb.so,include/duckdb.h,version}
else
  download
fi
