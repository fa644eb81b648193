# What ./dev needs, and how each thing is installed when it is missing. Sourced by ./dev.

BUILD_PACKAGES=(
  g++ cmake ninja-build pkg-config libpq-dev libsqlite3-dev libyaml-cpp-dev libcli11-dev
  libfmt-dev nlohmann-json3-dev libxxhash-dev libssl-dev zlib1g-dev libzstd-dev unixodbc-dev
  libcpp-httplib-dev libcurl4-openssl-dev
  libmariadb-dev libcctz-dev tzdata
)
UNIT_TEST_PACKAGES=(libgtest-dev)
TEST_PACKAGES=(postgresql mariadb-server sqlite3 odbc-postgresql libsqliteodbc tdsodbc
  chromium-headless-shell)
LINT_PACKAGES=(clang-format-22 clang-tidy-22)

VENV=.deps/venv

# Debian 12 has no DuckDB. Its makers publish the library on npm and the header on PyPI.
DUCKDB_VERSION=2.0.1
DUCKDB_NPM_VERSION=2.0.1-r.1
DUCKDB_X64_SHA256=e060479ee5ed9d9fa7de33ee9985ea81833d9ada1994cfb4598ea4852119a6bf
DUCKDB_ARM64_SHA256=1dd419d164b0e035217173a85a79c6bfb40ffb2122368a5da4160e8b76914abb
DUCKDB_SOURCE_SHA256=5b3f493140e35b75298ee0fc606d98e3065e8601e64fe81b09326de7a6fd68e0

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "this needs root, and sudo is not installed: $*"
  fi
}

need_packages() {
  if ! have apt-get; then
    say "no apt-get here, so assuming the equivalents of these Debian packages: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  {
    flock 9 # apt waits for only one of its own locks.
    if [[ -z ${lists_are_fresh:-} ]]; then
      as_root "${apt[@]}" update || say "could not refresh every package list; trying all the same"
      lists_are_fresh=yes
    fi
    as_root "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
    flock --unlock 9
  } 9<scripts/install.sh
}

need_venv() {
  [[ -x $VENV/bin/python && -x $VENV/bin/pip ]] && return
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv ca-certificates
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 15))' ||
    die "python3 is older than 3.15"
  say "making the Python environment $VENV"
  python3 -m venv --clear "$VENV"
}

venv_pip() { "$VENV/bin/python" -m pip --quiet --disable-pip-version-check "$@"; }

need_python_tools() {
  need_venv
  cmp -s tests/requirements.txt "$VENV/requirements.txt" && return
  say "installing tests/requirements.txt in $VENV"
  venv_pip install --requirement tests/requirements.txt
  cp tests/requirements.txt "$VENV/requirements.txt"
}

# Succeeds if the compiler finds a DuckDB that is new enough. The probe is built in the folder $1.
system_has_duckdb() {
  local version
  "${CXX:-c++}" -x c++ - -o "$1/probe" -lduckdb 2>/dev/null <<'END' || return 1
#include <duckdb.h>
#include <cstdio>
int main() { std::puts(duckdb_library_version()); }
END
  version=$("$1/probe" 2>/dev/null) || return 1
  printf '%s\n' "$DUCKDB_VERSION" "${version#v}" | sort --version-sort --check=quiet
}

# unpack ARCHIVE SHA256 MEMBER FILE
unpack() {
  sha256sum --check --status <<<"$2  $1" || die "${1##*/} does not have the checksum $2"
  mkdir -p "$(dirname "$4")"
  tar --extract --gzip --to-stdout --file "$1" "$3" >"$4"
}

download_duckdb() {
  local scratch=$1 architecture checksum
  case "$(uname -sm)" in
    "Linux x86_64") architecture=x64 checksum=$DUCKDB_X64_SHA256 ;;
    "Linux aarch64") architecture=arm64 checksum=$DUCKDB_ARM64_SHA256 ;;
    *) die "install DuckDB $DUCKDB_VERSION or later: none is pinned for $(uname -sm)" ;;
  esac
  have npm || need_packages npm ca-certificates
  need_venv
  say "downloading DuckDB $DUCKDB_VERSION into .deps/duckdb"

  local package=@duckdb/node-bindings-linux-$architecture@$DUCKDB_NPM_VERSION
  (cd "$scratch" && npm pack --loglevel=error "$package" >/dev/null)
  unpack "$scratch"/*.tgz "$checksum" package/libduckdb.so "$scratch/duckdb/lib/libduckdb.so"

  # pip runs a source package's build script to read its metadata, so it checks the hash first.
  echo "duckdb==$DUCKDB_VERSION --hash=sha256:$DUCKDB_SOURCE_SHA256" >"$scratch/source.txt"
  venv_pip download --no-deps --no-binary duckdb --dest "$scratch" -r "$scratch/source.txt"
  unpack "$scratch/duckdb-$DUCKDB_VERSION.tar.gz" "$DUCKDB_SOURCE_SHA256" \
    "duckdb-$DUCKDB_VERSION/external/duckdb/src/include/duckdb.h" \
    "$scratch/duckdb/include/duckdb.h"

  rm -rf .deps/duckdb
  mv "$scratch/duckdb" .deps/duckdb
}

need_duckdb() {
  [[ -f .deps/duckdb/lib/libduckdb.so && -f .deps/duckdb/include/duckdb.h ]] && return
  local scratch=.deps/scratch
  rm -rf "$scratch"
  mkdir -p "$scratch"
  system_has_duckdb "$scratch" || download_duckdb "$scratch"
  rm -rf "$scratch"
}
