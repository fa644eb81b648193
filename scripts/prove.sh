# The checks that take too long for CI: faults, sanitizers and fuzzers. Sourced by ./dev.

dev_faults() { dev_test tests/faults "$@" --long; }

# build_in FOLDER SOURCE [CMAKE ARGS]
build_in() {
  need_duckdb
  cmake -B "$1" -S "$2" -G Ninja --log-level=WARNING "${@:3}"
  cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

dev_sanitize() {
  local flags
  case "${1:-}" in
    address) flags="-fsanitize=address,undefined -fno-sanitize-recover=undefined" ;;
    thread) flags="-fsanitize=thread" ;;
    *) die "'sanitize' takes address or thread, and then pytest's arguments" ;;
  esac
  need_packages "${BUILD_PACKAGES[@]}" "${UNIT_TEST_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  need_python_tools
  build_in "build-$1" . -DMARTSYNC_TESTS=ON -DMARTSYNC_DUCKDB="$PWD/.deps/duckdb" \
    -DCMAKE_BUILD_TYPE=None "-DCMAKE_CXX_FLAGS=-O0 -g1 $flags"
  run_sanitized "$PWD/build-$1" "${@:2}"
}

# run_sanitized FOLDER [PYTEST ARGS]
# Reports go to files, since a test may expect its run to fail, or kill it. The installs are left
# out: they load the library into programs that have no sanitizer.
run_sanitized() {
  local reports=$1/reports status=0
  rm -rf "$reports"
  mkdir "$reports"
  local options="log_path=$reports/report:exitcode=66"
  export ASAN_OPTIONS=$options UBSAN_OPTIONS=$options:print_stacktrace=1
  # DuckDB's threads meet through atomics that the sanitizer cannot see, so its calls of new and
  # memcpy would look like races. Our own code is still checked, also where DuckDB calls it back.
  export TSAN_OPTIONS=$options:ignore_noninstrumented_modules=1
  "$1/unit_tests" --gtest_brief=1 || status=$?
  MARTSYNC_BINARY=$1/martsync "$VENV/bin/python" -m pytest --numprocesses "$(nproc)" \
    --ignore tests/packages "${@:2}" || status=$?
  if [[ -n $(ls "$reports") ]]; then
    grep -hE 'SUMMARY|runtime error' "$reports"/* | sort | uniq -c >&2
    die "the sanitizer's reports are in $reports"
  fi
  return "$status"
}

# Each project file of the examples, and each piece of one in the docs, with its variables set.
seed_project_files() {
  awk -v seeds="$1" '
    FNR == 1 { inside = FILENAME ~ /yaml$/; count++ }
    /^```/ { inside = /yaml/; count++; next }
    inside { gsub(/\$\{[A-Z_]+/, "&:-text"); print > (seeds "/seed" count) }
  ' README.md docs/*.md examples/*/martsync.yaml
}

dev_fuzz() {
  local seconds=${1:-60} fuzzer
  [[ $# -le 1 && $seconds =~ ^[1-9][0-9]*$ ]] || die "'fuzz' takes the seconds for each fuzzer"
  need_packages "${BUILD_PACKAGES[@]}" clang-22 libclang-rt-22-dev
  build_in build-fuzz tests/fuzz -DCMAKE_CXX_COMPILER=clang++-22
  mkdir -p build-fuzz/corpus/{copy,pgoutput,binlog,project_file}
  seed_project_files build-fuzz/corpus/project_file
  for fuzzer in copy pgoutput binlog project_file; do
    say "fuzzing $fuzzer for $seconds s"
    [[ ! -d tests/fuzz/found/$fuzzer ]] || cp "tests/fuzz/found/$fuzzer"/* "build-fuzz/corpus/$fuzzer"
    "build-fuzz/$fuzzer" "build-fuzz/corpus/$fuzzer" -max_total_time="$seconds" -timeout=10 \
      -max_len=1024 -len_control=0 -verbosity=0 -print_final_stats=1 -artifact_prefix="build-fuzz/$fuzzer-" ||
      die "to see it again, run build-fuzz/$fuzzer on the file that is named above"
  done
}
