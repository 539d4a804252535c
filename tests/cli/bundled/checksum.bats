#!/usr/bin/env bats
# The checksum plugin.

load ../support/bundled

plant() {
    mkdir -p tree/a/deep tree/a.b tree/empty
    for name in z - '*star' ' space ' 'back\slash' $'new\nline' $'\xff' a/deep/x a/y a.b/é .dot; do
        echo "$name" >"tree/$name"
    done
    head -c 200000 /dev/urandom >tree/big
    : >tree/nothing
}

# Two small files around one that no test has the time to hash.
plant_endless() {
    mkdir -p tree/a/b tree/c
    echo first >tree/a/b/1
    truncate -s 1T tree/a/b/2
    echo last >tree/c/3
}

@test "sha256sum accepts the manifest, which is the same in every mode" {
    plant
    ln -s z tree/link
    ln -s .. tree/loop
    mkfifo tree/pipe
    for mode in loop thread process; do
        job checksum 'dir: tree' "mode: $mode"
        run -0 rota once it --yield-always
        output_has "13 files"
        (cd tree && sha256sum --strict --quiet -c SHA256SUMS </dev/null)
        cp tree/SHA256SUMS "$mode"
    done
    cmp loop thread
    cmp loop process
    [ ! -e tree/SHA256SUMS.partial ]
}

@test "files are listed depth first, in the order of their names' bytes" {
    mkdir -p tree/a
    touch tree/{b,B,a.b,a/z}
    job checksum 'dir: tree, manifest: sums'
    rota once it
    [ "$(cut -c 67- sums | xargs)" = "B a/z a.b b" ]
}

@test "verifying names each changed and missing file" {
    plant
    job checksum 'dir: tree'
    rota once it
    job checksum 'dir: tree, verify: true'
    run -0 rota once it --yield-always
    output_has "verified 13 files"
    echo more >>tree/a/y
    rm tree/z
    run -1 rota once it
    output_has "a/y has changed" "cannot read z: No such file" "2 of 13 files did not match"
}

@test "a manifest from sha256sum verifies, even as a Windows editor saves it" {
    mkdir tree
    touch tree/a 'tree/b\c'
    { printf '\xef\xbb\xbf# sums\n\n' && (cd tree && sha256sum -b -- *); } | sed 's/$/\r/' >sums
    job checksum 'dir: tree, manifest: sums, verify: true'
    run -0 rota once it
    output_has "verified 2 files"
}

@test "a manifest from sha256sum --tag verifies, whatever the names, and finds a change" {
    plant
    touch 'tree/a (1) = b' 'tree/)'
    (cd tree && find . -type f -exec sha256sum --tag {} +) >sums
    job checksum 'dir: tree, manifest: sums, verify: true'
    run -0 rota once it
    output_has "verified 15 files"
    echo more >>'tree/a (1) = b'
    run -1 rota once it
    output_has "a (1) = b has changed" "1 of 15 files"
}

@test "lines as OpenSSL and BSD write them verify, and those of another hash do not" {
    mkdir tree
    touch tree/a
    job checksum 'dir: tree, manifest: sums, verify: true'
    (cd tree && openssl dgst -sha256 a && sha256sum a | sed 's/  / /; s/^/  /') >sums
    run -0 rota once it
    output_has "verified 2 files"
    for line in "$(cd tree && openssl dgst -sha3-256 a)" "$(cd tree && sha512sum --tag a)" \
        "$(cd tree && sha512sum a)" "$(cd tree && sha256sum --tag a)0" 'SHA256 (a' 'SHA256 (a) ='; do
        echo "$line" >sums
        run -1 rota once it
        output_has "sums:1: expected" "or SHA256 (NAME) ="
    done
}

@test "a malformed, empty or missing manifest does not verify" {
    mkdir tree
    job checksum 'dir: tree, manifest: sums, verify: true'
    run -1 rota once it
    output_has "sums: No such file"
    : >sums
    run -1 rota once it
    output_has "lists no files"
    printf '\nabc  file\n' >sums
    run -1 rota once it
    output_has "sums:2: expected 64 hex digits"
}

@test "the old manifest stays when the tree is empty, or a run is stopped" {
    mkdir tree
    echo old >sums
    job checksum 'dir: tree, manifest: sums' 'timeout: 300ms'
    run -1 rota once it
    output_has "there are no files"
    plant_endless
    run -1 rota once it
    [ "$(<sums)" = old ]
}

@test "what cannot be read fails the run, unless it may be skipped" {
    mkdir -p "tree/$(printf 'd/%.0s' {1..130})"
    touch tree/file
    job checksum 'dir: tree'
    run -1 rota once it
    output_has "more than 128 folders deep" skip-unreadable
    job checksum 'dir: tree, skip-unreadable: true'
    run -0 rota once it
    output_has "more than 128 folders deep" "1 file,"
}

@test "two runs never write one manifest at once" {
    plant
    job checksum 'dir: tree, manifest: sums'
    run -1 flock sums.partial rota once it
    output_has "another run is writing"
}

@test "after a restart, writing goes on from the last file that was done" {
    plant_endless
    job checksum 'dir: tree, manifest: sums' 'at: startup'
    start_daemon
    wait_until test -s sums.partial
    stop_daemon
    first=$(cd tree && sha256sum a/b/1)
    echo changed >tree/a/b/1
    echo small >tree/a/b/2
    echo 'a torn li' >>sums.partial
    start_daemon
    wait_until test -e sums
    stop_daemon
    logged "resuming after a/b/1"
    [ "$(<sums)" = "$first"$'\n'"$(cd tree && sha256sum a/b/2 c/3)" ]
}

@test "a checkpoint whose unfinished manifest is gone starts again" {
    plant_endless
    job checksum 'dir: tree, manifest: sums' 'at: startup'
    start_daemon
    wait_until test -s sums.partial
    stop_daemon
    rm sums.partial tree/a/b/2
    start_daemon
    wait_until test -e sums
    stop_daemon
    logged "starting again"
    [ "$(<sums)" = "$(cd tree && sha256sum a/b/1 c/3)" ]
}

@test "after a restart, verifying goes on and remembers what did not match" {
    plant_endless
    : >empty
    for name in a/b/1 a/b/2; do sha256sum empty | sed "s|empty|$name|"; done >sums
    job checksum 'dir: tree, manifest: sums, verify: true' 'at: startup'
    start_daemon
    wait_until logged "a/b/1 has changed"
    stop_daemon
    : >tree/a/b/1
    : >tree/a/b/2
    start_daemon
    wait_until logged "1 of 2 files did not match"
    stop_daemon
    logged "resuming after line 1"
}

@test "the manifest is the same after yields, restarts and stops" {
    plant
    job checksum 'dir: tree'
    rota once it
    cp tree/SHA256SUMS first
    run -0 rota test it --samples 5 --before 'cmp first tree/SHA256SUMS && rm -f tree/SHA256SUMS.partial'
    output_lacks SKIP 'no result' 'not compared'
}

@test "the results count the files, and verifying counts them alike after yields, restarts and stops" {
    mkdir tree
    for name in a b c; do echo 1234 >"tree/$name"; done
    job checksum 'dir: tree'
    run -0 rota once it
    output_has $'result files=3\n' $'result bytes=15\n'
    job checksum 'dir: tree, verify: true'
    run -0 rota test it
    output_lacks SKIP 'no result' 'not compared'
    rm tree/b
    run -1 rota once it
    output_has $'result files=3\n' $'result mismatches=1\n'
}
