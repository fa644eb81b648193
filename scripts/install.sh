# What ./dev needs, and how each thing is installed when it is missing. Sourced by ./dev.

BUILD_PACKAGES=(
  ninja-build pkg-config libpq-dev libsqlite3-dev libyaml-cpp-dev libcli11-dev
  libfmt-dev nlohmann-json3-dev libxxhash-dev libssl-dev zlib1g-dev libzstd-dev unixodbc-dev
  libcpp-httplib-dev libcurl4-openssl-dev
  libmariadb-dev libcctz-dev tzdata
)
UNIT_TEST_PACKAGES=(libgtest-dev)
TEST_PACKAGES=(postgresql mariadb-server sqlite3 odbc-postgresql libsqliteodbc tdsodbc
  chromium-headless-shell groff-base)
PACKAGING_PACKAGES=(dpkg-dev file)
LINT_PACKAGES=(clang-format-22 clang-tidy-22)

VENV=.deps/venv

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

need_duckdb() {
  have npm || need_packages npm ca-certificates
  scripts/duckdb.sh .deps/duckdb
}
