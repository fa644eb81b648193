# The quick way to build everything once: each folder's files as one translation unit. Sourced by
# ./dev. It leaves the build folder set to work file by file again, as editing needs.

fresh_build() {
  configure -DMARTSYNC_TESTS=ON -DCMAKE_UNITY_BUILD=ON -DMARTSYNC_APART=
  local apart status=0
  if ! compile all -- -k 0 >build/fresh.log; then
    apart=$(sed -n 's/^FAILED: .*unity_\(.*\)_cxx\.cxx\.o.*/\1/p' build/fresh.log | paste -sd ';')
    say "compiling these folders file by file, which is slow: $apart. Joined, they gave:"
    grep -m 20 'error: ' build/fresh.log >&2 || true
    configure "-DMARTSYNC_APART=$apart"
    compile all || status=$?
  fi
  configure -DCMAKE_UNITY_BUILD=OFF
  return "$status"
}
