#!/usr/bin/env bats
# Keeps every page of the manual in step with the program.
# shellcheck disable=SC2154,SC2016

load ../support/common

setup() {
    enter_scratch
}

commands() {
    rota --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\).*/\1/p'
}

flags_of() {
    rota "$1" --help | grep -oP '^ +(-\w, )?\K--[a-z-]+'
}

# A tutorial's file needs the plugins that it builds, so authors.bats checks those.
@test "every YAML block of the manual passes rota check with no warning" {
    for page in "$SRCDIR"/README.md "$SRCDIR"/docs/*.md; do
        [[ $page == */plugins.md || $page == */schedule-plugins.md || $page == */events.md ]] || extract_yaml "$page"
    done
    sed -n '/^# EXAMPLE/,$ { /^```/,/^```/ { /^```/!p } }' "$SRCDIR/docs/rota.yaml.5.scd" >man-1.yaml
    [ -s recipes-4.yaml ]
    touch render.env # which an example of env-file needs
    printf '%s\r\n' BEGIN:VCALENDAR BEGIN:VEVENT DTSTART\;VALUE=DATE:21270101 END:VEVENT END:VCALENDAR >holidays.ics
    printf '%s\n' BEGIN:VCALENDAR BEGIN:VEVENT SUMMARY:Paper DTSTART:20270104 RRULE:FREQ=WEEKLY \
        END:VEVENT END:VCALENDAR >collections.ics # and one of ical
    for example in *.yaml; do
        echo "$example"
        run rota check "$example"
        [[ $output == *"this rota has no "* ]] && continue
        ((status == 0))
        output=$(grep -v 'this machine has no /usr/sbin/sendmail' <<<"$output")
        output_lacks warning
    done
}

@test "rota(1) has a section for every command, with each of its flags" {
    (($(commands | wc -l) > 10))
    for command in $(commands); do
        run -0 sed -nE "/^# OPTIONS/,/^# /p; /^## $command( |\$)/,/^#/p" "$SRCDIR/docs/rota.1.scd"
        output_has "## $command"
        for flag in $(flags_of "$command"); do
            output_has "*$flag*"
        done
    done
}

@test "rota.yaml(5) names every key" {
    run -0 cat "$SRCDIR/docs/rota.yaml.5.scd"
    keys=$(jq -r '.. | .properties? | objects | keys[]' "$SRCDIR/conf/rota.schema.json")
    [[ $keys == *max-delay* ]]
    while read -r key; do
        output_has "*$key*"
    done <<<"$keys"
}

@test "the README's plugin builds against an installed rota, and runs" {
    use_installed_rota
    sed -n '/^```c$/,/^```$/ { /^```/!p }' "$SRCDIR/README.md" >count.c
    # shellcheck disable=SC2046,SC2086
    $CC $CFLAGS -Wall -Werror -shared -fPIC count.c -o count.so $(pkg-config --cflags --libs rota)
    echo 'jobs: {it: {plugin: ./count.so}}' >rota.yaml
    rota once it
}

# The anchors that a page's headings get.
anchors_of() {
    sed -n 's/^#\+ //p' "$1" | tr '[:upper:] ' '[:lower:]-' | tr -cd 'a-z0-9\n-'
}

@test "every link of the manual leads somewhere, and the README to every page" {
    for page in "$SRCDIR"/README.md "$SRCDIR"/docs/*.md; do
        while IFS='#' read -r file anchor; do
            target=${file:+${page%/*}/$file}
            echo "$page: $file#$anchor"
            [ -e "${target:=$page}" ]
            [ -z "$anchor" ] || anchors_of "$target" | grep -qx -- "$anchor"
        done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
        [[ $page == */README.md ]] || grep -qF "(docs/${page##*/})" "$SRCDIR/README.md"
    done
}
