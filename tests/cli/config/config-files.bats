#!/usr/bin/env bats
# Files that include others, and files that root must not rely on.

load ../support/common
load ../support/config

needs_root() {
    ((EUID == 0)) || skip "only root refuses such files"
}

@test "include takes paths and globs, relative to the file that has them" {
    mkdir -p 'etc [1]/jobs.d/more'
    echo '{include: [jobs.d/*, none.d/*.yaml, jobs.d/b.yaml], jobs: {m: {run: x}}}' >'etc [1]/m.yaml'
    echo '{include: more/c.yaml, jobs: {b: {run: x, after: m}}}' >'etc [1]/jobs.d/b.yaml'
    echo 'jobs: {a: {run: x, after: c}}' >'etc [1]/jobs.d/a.yaml'
    echo 'jobs: {c: {run: x}}' >'etc [1]/jobs.d/more/c.yaml'
    touch 'etc [1]/jobs.d/empty.yaml'
    run -0 rota check 'etc [1]/m.yaml'
    [ "$(cut -d' ' -f1 <<<"$output" | xargs)" = "JOB m a b c" ]
}

@test "an error in an included file has that file's own line" {
    mkdir -p etc/jobs.d
    echo '{include: jobs.d/*.yaml, jobs: {m: {run: x, after: b}}}' >etc/rota.yaml
    printf 'jobs:\n  a: {run: x, evry: 1h}\ndrain: 1s\n' >etc/jobs.d/a.yaml
    printf 'jobs:\n\tb: {run: x}\n' >etc/jobs.d/b.yaml
    run -2 rota check etc/rota.yaml
    output_has 'etc/jobs.d/a.yaml:2:15: job "a" has no key' 'etc/jobs.d/b.yaml:2:1: a tab' \
        'etc/jobs.d/a.yaml:3:1: drain: this holds for the whole daemon; move it to etc/rota.yaml'
    line_count_is 3
}

@test "a cycle of includes is refused, through a link too" {
    echo 'include: link.yaml' >a.yaml
    ln -s rota.yaml link.yaml
    refused 'a.yaml:1:10: include: link.yaml would include itself' <<<'include: a.yaml'
}

@test "a job or a pool that two files define is refused" {
    printf 'pools: {p: 1}\njobs: {a: {run: x}}\n' >a.yaml
    refused 'a.yaml:2:8: job "a" is defined twice, first at rota.yaml:3:8' 'a.yaml:1:9: pools:' \
        <<<$'include: a.yaml\npools: {p: 2}\njobs: {a: {run: x}}'
}

@test "an include that is missing, a folder or written for a shell is refused" {
    refused '1:10: include: cannot use gone.yaml: No such file' <<<'include: gone.yaml'
    refused 'it is a folder; name its files' <<<'include: home'
    refused 'rota expands neither' <<<'include: ~/jobs/*.yaml'
    refused 'rota expands neither' <<<"include: \$HOME/jobs.yaml"
    mkfifo pipe.yaml
    refused 'not a regular file' <<<'include: pipe.yaml'
}

@test "includes nest at most 32 levels" {
    for i in {1..32}; do
        echo "include: $((i + 1)).yaml" >"$i.yaml"
    done
    touch 33.yaml
    accepted <<<'include: 2.yaml'
    refused '32.yaml:1:10:' 'limit of 32 levels' <<<'include: 1.yaml'
}

@test "root refuses a world-writable file or include" {
    needs_root
    touch a.yaml
    accepted <<<'include: a.yaml'
    chmod o+w a.yaml
    refused 'rota.yaml:1:10:' "chmod o-w '$PWD/a.yaml'" <<<'include: a.yaml'
    chmod o+w rota.yaml
    refused 'rota.yaml:1:1:' "chmod o-w '$PWD/rota.yaml'" <<<'jobs: {}'
}

@test "root refuses a world-writable folder on the named or the resolved path, unless it is sticky" {
    needs_root
    mkdir -p open/inner safe
    echo 'jobs: {}' | tee open/inner/a.yaml >safe/a.yaml
    ln -s ../open/inner/a.yaml safe/into.yaml
    ln -s ../safe open/out
    ln -s ../open/out/a.yaml safe/through.yaml
    for file in open/inner/a.yaml safe/into.yaml open/out/a.yaml safe/through.yaml; do
        chmod 0777 open
        run -2 rota check "$file"
        output_has "chmod o-w '$PWD/open'"
        chmod 1777 open
        run -0 rota check "$file"
    done
}

@test "root refuses a glob that any user could add a file to" {
    needs_root
    mkdir -m 0777 jobs.d
    refused "chmod o-w '$PWD/jobs.d'" <<<'include: jobs.d/*.yaml'
    chmod +t jobs.d
    touch jobs.d/a.yaml
    accepted <<<'include: jobs.d/*.yaml'
    chown 65534 jobs.d/a.yaml
    refused 'any user could have added it' <<<'include: jobs.d/*.yaml'
}

@test "root refuses a world-writable plugin before any of its code runs" {
    needs_root
    build_object eager <<'END'
#include <rota/plugin.h>
#include <stdio.h>
__attribute__((constructor)) static void announce(void) { fputs("eager was loaded\n", stderr); }
ROTA_PLUGIN(.name = "eager", .start = rota_done);
END
    accepted 'eager was loaded' <<<'jobs: {a: {plugin: eager.so}}'
    chmod o+w eager.so
    refused '1:20:' "chmod o-w '$PWD/eager.so'" <<<'jobs: {a: {plugin: eager.so}}'
    output_lacks 'eager was loaded'
}

@test "root accepts a world-writable file on a read-only mount" {
    needs_root
    unshare --mount true 2>/dev/null || skip "no mount namespace can be made here"
    mkdir -m 0777 volume
    echo 'jobs: {}' >volume/a.yaml
    chmod o+w volume/a.yaml
    run -0 unshare --mount sh -c 'mount --bind -o ro volume volume && rota check volume/a.yaml'
}
