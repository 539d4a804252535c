#!/usr/bin/env bats
# The prune plugin.

load ../support/bundled

# The files 1 to 5, of 100 bytes each, and as many days old as their names say.
plant() {
    mkdir -p old
    for days in 1 2 3 4 5; do
        truncate -s 100 "old/$days"
        touch -d "$days days ago" "old/$days"
    done
}

# Usage: leaves OPTIONS FILES
leaves() {
    job prune "dir: old, $1" "mode: ${mode:-loop}"
    run -0 rota once it --yield-always
    [ "$(find old -type f -printf '%P\n' | LC_ALL=C sort | xargs)" = "$2" ]
}

@test "files past max-age go, in every mode" {
    for mode in loop thread process; do
        plant
        leaves 'max-age: 60h' "1 2"
        output_has "removed 3" "removed 3 of 5 files, 300 bytes"
    done
}

@test "max-count and max-size keep the newest, and the tightest limit wins" {
    plant
    leaves 'max-count: 4' "1 2 3 4"
    leaves 'max-size: 300' "1 2 3"
    leaves 'max-size: 299, max-count: 4, max-age: 30d' "1 2"
}

@test "min-count keeps the newest files, however old" {
    plant
    leaves 'max-age: 1h, min-count: 2' "1 2"
    output_has '"max-age" cannot be met, because "min-count" keeps the newest 2'
}

@test "the newest file stays by default, and the run says which limit that breaks" {
    for limit in 'max-size: 99' 'max-age: 1h'; do
        plant
        leaves "$limit" "1"
        output_has warning "removed 4 of 5 files" "\"${limit%:*}\" cannot be met"
    done
    leaves 'max-size: 100' "1"
    output_lacks warning "cannot be met"
}

@test "the last file goes only under min-count: 0 or max-count: 0" {
    for limits in 'max-size: 99, min-count: 0' 'max-count: 0'; do
        plant
        leaves "$limits" ""
        output_lacks "cannot be met"
    done
}

@test "a dry run says what would go, and removes nothing" {
    plant
    leaves 'max-count: 3, dry-run: true' "1 2 3 4 5"
    output_has "would remove 4" "would remove 5" "would remove 2 of 5 files"
}

@test "only names that match count, and hidden ones only by a pattern with the dot" {
    mkdir old
    touch old/{a.log,b.gz,c.txt,.d.log}
    leaves 'max-count: 0, match: ["*.log", "*.gz"]' ".d.log c.txt"
    leaves 'max-count: 0' ".d.log"
    leaves 'max-count: 0, match: ".*"' ""
}

@test "folders below are entered only when asked for, and hidden ones never" {
    mkdir -p old/a/b old/.git
    touch old/top old/a/b/deep old/.git/HEAD
    truncate -s 5M old/a/large
    leaves 'max-count: 0' ".git/HEAD a/b/deep a/large"
    leaves 'max-count: 0, recursive: true' ".git/HEAD"
}

@test "links are neither followed nor removed" {
    mkdir old outside
    touch outside/precious
    ln -s ../outside old/folder
    ln -s ../outside/precious old/file
    leaves 'max-count: 0, recursive: true' ""
    [ -e old/folder/precious ]
    [ -e old/file ]
}

@test "a folder that turns into a link, and a file that is written, are spared once listed" {
    mkdir -p old/sub
    touch -d '2 days ago' old/sub/precious old/busy
    touch old/first
    job prune 'dir: old, max-count: 0, recursive: true'
    preload meddler
    run -1 rota once it
    output_has "removed first" "cannot remove sub/precious" "removed 1 of 3 files"
    [ -e outside/precious ]
    [ -e old/busy ]
}

@test "a missing folder fails the run" {
    job prune 'dir: old, max-count: 1'
    run -1 rota once it
    output_has "old: No such file"
}

@test "options that cannot work are errors in the file" {
    refused prune 'dir: old' "nothing says which files to remove"
    refused prune 'dir: old, min-count: 3' "nothing says which files to remove"
    refused prune 'dir: old, max-count: -1' "it must be at least 0"
    refused prune 'dir: old, max-count: 1, min-count: 2' 'min-count: it is above'
    refused prune 'dir: old, max-count: 1, match: a/b' 'has no "/"'
    refused prune 'dir: old, max-count: 1, match: []' 'match: it is empty'
    for patterns in '*.log, *.gz' '*.log,*.gz' '*.log *.gz' '*.{log,gz}'; do
        refused prune "dir: old, max-count: 1, match: '$patterns'" "write a list"
    done
}

@test "a param may be the folder and a limit, and is no pattern" {
    mkdir -p 'work/*' work/other
    touch 'work/*/a' work/other/a
    job prune "dir: {param: dir}, match: a, max-count: {param: keep}" 'params: {dir: {pattern: ".+"}, keep: 1}'
    mv rota.yaml work
    rota once it -f work/rota.yaml --set 'dir=*' --set keep=0
    [ ! -e 'work/*/a' ]
    [ -e work/other/a ]
}

@test "prune passes rota test" {
    plant
    mv old sample
    job prune 'dir: old, max-age: 60h'
    run -0 rota test it --before 'rm -rf old && cp -a sample old'
    output_lacks 'no result' 'not compared'
    [ "$(echo old/*)" = "old/1 old/2" ]
}

@test "the results say what was removed, and what was kept" {
    plant
    leaves 'max-count: 2' '1 2'
    output_has $'result removed=3\n' $'result removed_bytes=300\n' $'result kept=2\n'
}
