#!/usr/bin/env bats
# Reloading, by command, by SIGHUP and by --watch.
# shellcheck disable=SC2016,SC2154

load ../support/control

# Writes a file with one job of that name.
write_job() {
    echo "jobs: {$1: {run: 'true'}}" >"$2"
}

await_jobs() {
    wait_until says "map(.job) | join(\" \") == \"$*\"" status
}

@test "reload reports what was added, changed and removed" {
    echo 'jobs: {same: {run: a}, edit: {run: a}, old: {run: a}}' >rota.yaml
    start_daemon
    echo 'jobs: {new: {run: a}, same: {run: a}, edit: {run: b}}' >rota.yaml
    run -0 rota reload
    [ "$output" = $'added: new\nchanged: edit\nremoved: old' ]
    wait_until logged "reloaded: added new; changed edit; removed old"
    says '. == [{added: [], changed: [], removed: []}]' reload
}

@test "a bad file returns all of its errors, and none of it takes effect" {
    write_job a rota.yaml
    start_daemon
    printf '%s\n' jobs: '  good: {run: x}' '  b: {run: x, evry: 1s}' '  c: {every: 1s}' >rota.yaml
    run -2 rota reload
    output_has "rota.yaml:3:" "rota.yaml:4:" "the earlier file stays in force"
    rota trigger a --wait
    says 'map(.job) == ["a"]' status
    run -0 rota status
    output_has "the last reload was refused" "rota.yaml:3:"
    rm rota.yaml
    run -2 rota reload
    write_job b rota.yaml
    kill -HUP "$daemon"
    await_jobs b
    run -0 rota status
    output_lacks refused "has changed"
}

@test "without --watch, status says when the file or what it includes has changed" {
    mkdir jobs.d
    echo 'include: [jobs.d/*.yaml]' >rota.yaml
    write_job a jobs.d/a.yaml
    start_daemon
    for file in jobs.d/a.yaml jobs.d/new.yaml rota.yaml; do
        run -0 rota status
        output_lacks "has changed"
        echo 'x-note: edited' >>"$file"
        run -0 rota status
        output_has "has changed since it was loaded"
        rota reload
    done
}

@test "while the file's disk hangs, jobs run and status answers, and --watch misses no change" {
    echo 'jobs: {tick: {every: 50ms, run: "test ! -e stalled || touch alive"}}' >rota.yaml
    preload stuck-disk
    start_daemon --watch
    unset LD_PRELOAD
    touch hang
    write_job b rota.yaml
    wait_until test -e alive
    run -0 rota status
    output_has tick
    rm hang
    await_jobs b
}

@test "an unchanged job keeps its timer and its run" {
    echo "jobs: {a: {every: 1h, run: '$HOLD'}}" >rota.yaml
    start_daemon
    start_run a
    before=$(rota status a --json)
    echo "jobs: {b: {run: x}, a: {run: '$HOLD', every: 60m}}" >rota.yaml
    says '.[0].changed == []' reload
    [ "$(rota status a --json)" = "$before" ]
}

@test "a changed job and a removed one finish their runs as they began them" {
    echo "jobs: {edit: {run: '$HOLD; echo old'}, gone: {run: '$HOLD'}}" >rota.yaml
    start_daemon
    start_run edit
    start_run gone
    echo "jobs: {edit: {run: echo new}}" >rota.yaml
    rota reload
    says 'map([.job, .state]) == [["edit", "running"], ["gone", "removed"]]' status
    run -2 rota trigger gone
    touch go
    wait_until says 'map(.status) == ["ok", "ok"]' history
    await_jobs edit
    rota logs edit | grep old
    rota trigger edit --wait
    rota logs edit | grep new
}

@test "a rebuilt plugin is used by new runs while old ones finish on the old code, in every mode" {
    cat >rota.yaml <<'EOF'
defaults: {plugin: ./edition.so, overlap: allow}
jobs: {loop: {mode: loop}, thread: {mode: thread}, process: {mode: process}}
EOF
    build_edition 1
    start_daemon
    for job in loop thread process; do start_run "$job"; done
    build_edition 2
    says '.[0].changed | length == 3' reload
    for job in loop thread process; do start_run "$job"; done
    touch go
    wait_until says 'map(select(.status == "ok")) | length == 6' history
    id=0
    for job in loop thread process; do
        [ "$(rota logs "$job" --run $((id + 1)))" = "edition 1" ]
        [ "$(rota logs "$job")" = "edition 2" ]
        id=$((id + 1))
    done
}

@test "a reload reads an updated zone database" {
    mkdir -p zones/Europe
    cp /usr/share/zoneinfo/Etc/GMT-1 zones/Europe/Berlin
    echo 'jobs: {a: {schedule: "0 12 * * *", timezone: Europe/Berlin, run: x}}' >rota.yaml
    TZDIR=$PWD/zones start_daemon
    says '.[0].next | endswith("T11:00:00Z")' status
    cp /usr/share/zoneinfo/Etc/GMT-5 zones/Europe/Berlin
    rota reload
    says '.[0].next | endswith("T07:00:00Z")' status
}

@test "--watch sees a file rewritten, renamed over, and deleted and made again" {
    write_job a rota.yaml
    start_daemon --watch
    write_job written rota.yaml
    await_jobs written
    write_job renamed new && mv new rota.yaml
    await_jobs renamed
    rm rota.yaml
    wait_until logged "not reloaded"
    write_job again rota.yaml
    await_jobs again
}

@test "--watch sees includes come, change and go, and a rebuilt plugin" {
    echo '{include: [jobs.d/*.yaml], jobs: {main: {plugin: ./edition.so}}}' >rota.yaml
    build_edition 1
    start_daemon --watch
    mkdir jobs.d
    write_job a jobs.d/a.yaml
    wait_until logged "added a"
    write_job b new && mv new jobs.d/a.yaml
    wait_until logged "added b; removed a"
    rm jobs.d/a.yaml
    await_jobs main
    build_edition 2
    wait_until logged "changed main"
}

@test "--watch follows the swapped link of a Kubernetes volume, time after time" {
    publish() {
        mkdir -p "volume/..$1"
        echo "{include: [more.yaml], jobs: {main$1: {run: x}}}" >"volume/..$1/rota.yaml"
        write_job "more$1" "volume/..$1/more.yaml"
        ln -s "..$1" volume/..data_tmp
        mv -T volume/..data_tmp volume/..data
        rm -rf "volume/..$(($1 - 1))"
    }
    publish 1
    ln -s ..data/rota.yaml ..data/more.yaml volume/
    start_daemon --watch volume/rota.yaml
    for version in 2 3 4; do
        publish "$version"
        wait_until says "map(.job) | sort == [\"main$version\", \"more$version\"]" status
    done
}

# ROTA_TEST_RELOADS=500 is the long form, which also prints the daemon's memory as it goes.
@test "reloads under load drop and double no run" {
    write_edition() {
        echo 'history: {runs: 100000}'
        echo 'defaults: {plugin: ./edition.so, every: 50ms, overlap: allow, catch-up: all}'
        echo jobs:
        seq -f '  same%g: {}' 10
        seq -f "  edit%g: {description: edition $1}" 10
        echo "  brief$1: {}"
    }
    build_edition 1
    touch go
    write_edition 0 >rota.yaml
    start_daemon
    for ((i = 1; i <= ${ROTA_TEST_RELOADS:-30}; i++)); do
        write_edition "$i" >rota.yaml
        says '.[0] | map(length) == [1, 10, 1]' reload
        ((i % 100)) || echo "# $i reloads: $(grep RssAnon "/proc/$(daemon_pid)/status")" >&3
    done
    wait_until says 'length >= 3' history edit10
    stop_daemon TERM

    # Each job's slots, in milliseconds, must be one unbroken grid on which every run succeeded.
    rota history --json | jq_holds '
        def ms: (.[:19] + "Z" | fromdate) * 1000 + (.[20:-1] | "0" + . | tonumber);
        map(select(.job | startswith("brief") | not)) | group_by(.job) | length == 20 and all(
            all(.status == "ok") and
            (map(.due | ms) | sort | . == [range(first; last + 1; 50)]))'
}
