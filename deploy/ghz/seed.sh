#!/bin/sh
# Imports accounts 1 to 1,000, each with 20 follows and 5 posts. Arguments, such as --data DIR, are passed to feedmesh.
set -eu
data_directory=$(mktemp -d)
trap 'rm -rf "$data_directory"' EXIT
awk 'BEGIN { for (a = 1; a <= 1000; a++) for (n = 1; n <= 20; n++) print a, (a + n * 37) % 1000 + 1 }' >"$data_directory/follows.txt"
awk -v start=$(($(date +%s) - 5000)) 'BEGIN {
    print "author_id,created_at,visibility,text"
    for (n = 0; n < 5000; n++) printf "%d,%d,public,Ferry %d leaves at nine\n", n % 1000 + 1, start + n, n
}' >"$data_directory/posts.csv"
feedmesh import follows "$data_directory/follows.txt" --create-profiles "$@"
feedmesh import posts "$data_directory/posts.csv" --visibility public "$@"
feedmesh settle "$@"
