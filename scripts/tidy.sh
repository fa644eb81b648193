#!/usr/bin/env bash
# Runs clang-tidy on the given files, which must be compiled alike, as those of one folder are.
#
# Most of its time goes on library headers, so several files are first checked as one text. Only if
# that fails are they checked one by one, and that verdict counts, since it has each file's own
# lines. Findings are printed in one piece, since folders run in parallel.
set -euo pipefail

# The compile commands are GCC's: clang may not know all their options, or find that GCC's headers.
mapfile -t standard_library < <(
  "${CXX:-c++}" -x c++ -E -v /dev/null 2>&1 | sed -n 's|^ \(/[^ ]*/c++[^ ]*\)$|--extra-arg=-isystem\1|p'
)
tidy() {
  clang-tidy-22 -p build/lint --quiet --header-filter="^$PWD/(src|include|tests)/" \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
    --extra-arg=-nostdinc++ "${standard_library[@]}" "$@" 2>&1
}

# The text stands in for the first file: it gets that one's options, and the checks that look only
# at a main file see all of it. A macro between files restarts the check for repeated includes.
tidy_joined() (
  scratch=$(mktemp -d)
  trap 'rm -r "$scratch"' EXIT
  for file in "$@"; do
    printf '#define MARTSYNC_NEXT_FILE\n#undef MARTSYNC_NEXT_FILE\n'
    cat "$file" || exit
  done >"$scratch/joined.cpp"
  cat >"$scratch/overlay.json" <<END
{"version": 0, "use-external-names": false,
 "roots": [{"type": "file", "name": "$(realpath -s "$1")", "external-contents": "$scratch/joined.cpp"}]}
END
  tidy --vfsoverlay="$scratch/overlay.json" "$1"
)

joined=
if (($# > 1)) && joined=$(tidy_joined "$@"); then
  exit 0
fi
status=0
for file in "$@"; do
  if ! findings=$(tidy "$file"); then
    grep -v ' generated\.$' <<<"$findings" >&2
    status=1
  fi
done
if ((status == 0 && $# > 1)); then
  echo "tidy: the files of $(dirname "$1") pass, but only one by one, which is slow. Joined:
$(grep -m 5 -o 'error: .*' <<<"$joined")" >&2
fi
exit "$status"
