#!/usr/bin/env bats
# Follows docs/recipes.md, with its paths moved into a scratch folder and its waits cut short.
# shellcheck disable=SC2154,SC2016

load ../support/bundled
load ../support/run

teardown() {
    [ -z "${server:-}" ] || kill "$server"
    end_daemon
}

# Writes the page's Nth file as rota.yaml. No slot may come in a test, unless $2 says "scheduled".
recipe() {
    extract_yaml "$SRCDIR/docs/recipes.md"
    sed -E "s# /(var|srv|etc)/# $PWD/\1/#g; s#\"/var/#\"$PWD/var/#; s/delay: [0-9]+[ms]/delay: 10ms/" \
        "recipes-$1.yaml" >rota.yaml
    [ "${2:-}" = scheduled ] || sed -i '/schedule:/d' rota.yaml
}

script_named() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

@test "the backup is retried, alerts once, alerts again on recovery, and expires old archives" {
    rota plugins http >/dev/null || skip "built without libcurl"
    unset {http,all}_proxy ALL_PROXY
    export PYTHONDONTWRITEBYTECODE=1
    recipe 1
    mkdir -p var/backups/shop etc/rota
    touch -d '60 days ago' var/backups/shop/old-{1..9}.tar.gz
    serve web
    echo "http://127.0.0.1:$port/200" >etc/rota/chat-hook
    start_daemon

    run -1 rota trigger backup --wait
    wait_until logged 'alert .* ok in'
    received '.body | fromjson | .text == "backup: failed exit status 2"'
    logged 'backup .*attempt 3'
    run -1 rota trigger backup --wait

    mkdir -p srv/shop
    echo stock >srv/shop/list
    rota trigger backup --wait
    wait_until logged 'expire .* ok in'
    wait_until logged_times 2 'alert .* ok in'
    received '.body | fromjson | .text == "backup: ok "'
    run ! logged_times 3 'alert .* started'
    [ "$(tar -xOf var/backups/shop/2*.tar.gz ./list)" = stock ]
    [ "$(find var/backups/shop -type f | wc -l)" = 7 ]
}

@test "the pipeline goes on from a failed extract, is run again for a day, and is backfilled" {
    recipe 2 scheduled
    # The slot is half a day away from now.
    sed -i "s/\"0 4 /\"0 $(TZ=Europe/Berlin date -d '12 hours' +%-H) /" rota.yaml
    mkdir -p srv/warehouse
    script_named srv/warehouse/extract 'test "$1" != refunds -o -e mended && echo "$1 $2"'
    script_named srv/warehouse/merge 'cat "$@"'
    script_named srv/warehouse/load 'echo "$1" >>loaded'
    script_named srv/warehouse/report 'cat "$1/all.csv"'
    start_daemon

    run -1 rota trigger night --wait-all
    not_logged 'transform .* started'
    touch srv/warehouse/mended
    rota trigger refunds --wait-all
    logged 'report .* ok in'
    run ! logged_times 2 'orders .* started'

    rm srv/warehouse/loaded
    rota backfill night --from 2020-01-06 --until 2020-01-08 --wait
    rota trigger transform --due 2020-01-07 --wait-all
    [ "$(xargs <srv/warehouse/loaded)" = "$(echo 2020-01-0{6,7,8,7}/all.csv)" ]
    [ "$(xargs <srv/warehouse/2020-01-08/report.txt)" = "$(echo {orders,refunds,stock}\ 2020-01-08)" ]
}

@test "after three days away the laptop runs one job once, one for each day, and one not at all" {
    recipe 3 scheduled
    mkdir -p bin home/journal home/.config/rota
    mv rota.yaml home/.config/rota
    script_named bin/rsync 'test -e online || { touch online; exit 10; }'
    export PATH=$PWD/bin:$PATH
    (preload days-ago && rota run --for 1ms)

    start_daemon
    wait_until logged_times 3 'journal .* ok in'
    wait_until logged 'documents .* ok in'
    wait_until logged 'stretch .* missed'
    logged 'documents .* missed'
    logged 'documents .*retry, attempt 2'
    not_logged 'stretch .* started'
    [ -e "home/journal/$(date -d yesterday +%F).md" ]
    grep -oP 'journal .*catch-up for \K.*' log | sort --check
}

@test "an installed rota runs as PID 1 on a read-only root, for a user that does not exist" {
    needs_root
    needs_namespaces
    recipe 4
    mkdir -p root/{config,data,proc,dev,opt,tmp}
    chown 10001 root/data
    mv rota.yaml root/config
    cat >enter <<'END'
set -e
mount --bind root root
for name in usr bin sbin lib lib64; do
    [ ! -e /$name ] || { mkdir -p root/$name && mount --bind -o ro /$name root/$name; }
done
mount --bind -o ro "$BUILDDIR/stage" root/opt
mount --bind root/data root/data
mount --rbind /dev root/dev
mount -t proc proc root/proc
mount -o remount,bind,ro root
exec chroot --userspec 10001:10001 root env -i PATH=/opt/bindir:/usr/bin:/bin \
    LD_LIBRARY_PATH=/opt/libdir ROTA_FILE=/config/rota.yaml GCOV_PREFIX=/data/coverage "$@"
END
    run -0 "${contain[@]}" sh enter rota run --for 1ms
    output_has 'history is not being kept' '--state none'
    run -0 "${contain[@]}" sh enter rota run --state none --for 1ms
    output_lacks error WARNING
    rm -f root/data/alive

    : >log
    "${contain[@]}" sh enter ROTA_STATE=/data/state rota run --watch --log-format json >>log 2>&1 3>&- &
    daemon=$!
    wait_until logged '"status":"ok"|^rota: '
    run rota status --state root/data/state
    kill -TERM "$(child_of "$daemon")"
    await_daemon
    output_has heartbeat
    [ -s root/data/alive ]
    not_logged '"level":"(warning|error)"|^[^{]'
}

@test "the thumbnails go on from their checkpoint after a stop" {
    recipe 5
    mkdir bin photos thumbnails
    touch photos/{a,b,c}.jpg
    script_named bin/convert 'case $1 in *b.jpg) [ -e go ] || exec sleep 60 ;; esac; echo "$1" >>made'
    sed -i 's|convert |bin/convert |' rota.yaml
    start_daemon
    rota trigger thumbnails
    has_done_one() { rota status --json | jq_holds '.[0].runs[0].progress == {done: 1, total: 3}'; }
    wait_until has_done_one
    stop_daemon TERM
    touch go
    start_daemon
    wait_until logged 'thumbnails .* ok in'
    [ "$(xargs <made)" = "photos/a.jpg photos/b.jpg photos/c.jpg" ]
}

@test "the invoices are waited for without a process" {
    recipe 6
    sed -i 's/defer 10m/defer 50ms/' rota.yaml
    start_daemon
    rota trigger invoices
    wait_until logged_times 2 'invoices .* deferred'
    printf '1\n2\n' >new.csv
    mv new.csv invoices.csv
    wait_until logged 'invoices .* ok in'
    rota history --json | jq_holds '.[0].results.rows == "2"'
}

@test "the webhook deploys a commit once for each pipeline, and fails with the deployment" {
    [ -e "$BUILDDIR/web.la" ] || skip "built without libmicrohttpd"
    extract_yaml "$SRCDIR/docs/recipes.md"
    cp "$(grep -l ci.token recipes-*.yaml)" rota.yaml
    sed -n '/^curl .*deploy/,/^```$/{/^```/!p}' "$SRCDIR/docs/recipes.md" >step
    (umask 077 && openssl rand -hex 24 >ci.token)
    script_named deploy 'echo "$1" >>deployed; test "$1" != badbadb'
    start_daemon --web 0
    ROTA_URL=$(grep -oE 'http://[^ ]+:[0-9]+' log) ROTA_TOKEN=$(<ci.token)
    export ROTA_URL ROTA_TOKEN no_proxy='*'

    COMMIT=abc1234 PIPELINE=1 bash step
    COMMIT=abc1234 PIPELINE=1 bash step
    run ! env COMMIT=badbadb PIPELINE=2 bash step
    run ! env COMMIT='main; id' PIPELINE=3 bash step
    [ "$(xargs <deployed)" = "abc1234 badbadb" ]
    rota history --json | jq_holds 'map(.by) == ["ci", "ci"]'
}
