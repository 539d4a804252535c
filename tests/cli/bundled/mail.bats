#!/usr/bin/env bats
# The mail plugin, against servers on loopback and a stand-in for sendmail.

load ../support/bundled

declare -g port # set by serve

make_sendmail() {
    printf '#!/bin/sh\n%s\n' "${1:-exec python3 \"\$SRCDIR/tests/servers/letter.py\" \"\$@\"}" >sendmail
    chmod +x sendmail
}

@test "a mail arrives by SMTP as it was written, in every mode" {
    serve smtp
    long=$(printf 'é%.0s' {1..1200})
    for mode in loop thread process; do
        rm -f received.json
        job mail "url: 'smtp://127.0.0.1:$port', starttls: false, from: 'Zoë <z@example.org>',
            to: ['a@example.org, b@example.org', '\"Doe, C.\" <c@example.org>'],
            subject: '{{job}} $long', body: \"a=b \\n.\\n..c\\r\\n$long\"" "mode: $mode"
        run -0 rota once it --yield-always
        received '.sender == "z@example.org" and .headers.From == "Zoë <z@example.org>"'
        received '.recipients == ["a@example.org", "b@example.org", "c@example.org"]'
        received '.headers.To | endswith("\"Doe, C.\" <c@example.org>")'
        received ".headers.Subject == \"it $long\" and .body == \"a=b \\n.\\n..c\\n$long\\n\""
    done
}

@test "a login goes over STARTTLS or smtps, to a server that is verified" {
    make_certificate
    for way in starttls:smtp tls:smtps; do
        serve smtp "${way%:*}"
        options="url: '${way#*:}://127.0.0.1:$port', to: a@example.org, user: ada, password: s3cret"
        job mail "$options"
        run -1 rota once it
        output_has certificate
        job mail "$options, ca-file: cert.pem"
        run -0 rota once it
        received '.tls and .login == ["ada", "s3cret"]'
    done
}

@test "nothing is sent in the clear unless the job allows it" {
    serve smtp
    job mail "url: 'smtp://127.0.0.1:$port', to: a@example.org"
    run -1 rota once it
    output_has "starttls: false"
    [ ! -e received.json ]
}

@test "a slow or broken server fails the run, and no failure shows a secret" {
    fails() {
        serve smtp "$1"
        job mail "url: 'smtp://ada:s3cret@127.0.0.1:$port', starttls: false, to: a@example.org,
            timeout: ${3:-1m}"
        run -1 rota once it
        output_has "smtp://127.0.0.1:$port: " "$2"
        output_lacks s3cret
    }
    fails refuse-auth "Login denied"
    fails refuse-rcpt 550
    fails refuse-message ""
    fails drop-data ""
    fails silent-greeting "timed out" 200ms
}

@test "a refusal at any stage is told in the server's words, without the password" {
    for stage in greeting auth mail rcpt data message; do
        serve smtp "refuse-$stage"
        job mail "url: 'smtp://ada:s3%63ret@127.0.0.1:$port', starttls: false, to: a@example.org"
        run -1 rota once it
        output_has "the server said: 550-5.7.1 no $stage 550 5.7.1 see  [1m the policy"
        output_lacks s3cret "$(printf '\0ada\0s3cret' | base64)"
    done
}

@test "a recipient who is refused fails the run, and the others still get the mail" {
    serve smtp
    job mail "url: 'smtp://127.0.0.1:$port', starttls: false,
        to: [a@example.org, gone@example.org, b@example.org]"
    run -1 rota once it
    output_has "only some recipients" "550 no such user (for <gone@example.org>)"
    received '.recipients == ["a@example.org", "b@example.org"]'
}

@test "a mail that was taken is a success, though the server refused EHLO or QUIT" {
    for stage in ehlo quit; do
        serve smtp "refuse-$stage"
        job mail "url: 'smtp://127.0.0.1:$port', starttls: false, to: a@example.org"
        run -0 rota once it
    done
}

@test "the greeting has the full host name, or the one that the URL gives" {
    serve smtp
    preload host-name
    greets() {
        job mail "url: 'smtp://127.0.0.1:$port${2:-}', starttls: false, to: a@example.org"
        run -0 rota once it
        received ".greeting == \"$1\""
    }
    HOST_NAME=db.example.org CANONICAL_NAME=other.example.org greets db.example.org
    HOST_NAME=db CANONICAL_NAME=db.example.org greets db.example.org /
    HOST_NAME=db CANONICAL_NAME=localhost.localdomain greets db
    HOST_NAME=db CANONICAL_NAME=db.example.org greets given.example.org /given.example.org
}

@test "a mail is sent though the lookup of the host's own name hangs" {
    serve smtp
    job mail "url: 'smtp://127.0.0.1:$port', starttls: false, to: a@example.org, timeout: 20s"
    preload host-name
    HOST_NAME=db run -0 timeout -s KILL 60 rota once it
    received '.greeting == "db"'
}

@test "a mail that was taken is a success, though the server never says goodbye" {
    serve smtp silent-quit
    job mail "url: 'smtp://127.0.0.1:$port', starttls: false, to: a@example.org, timeout: 2s"
    run -0 timeout -s KILL 60 rota once it
}

@test "other jobs run, and a stop works, while a server thinks the message over" {
    serve smtp silent-message
    job mail "url: 'smtp://127.0.0.1:$port', starttls: false, to: a@example.org, timeout: 1h" \
        "at: startup"
    add_witness stalled
    start_daemon
    wait_until test -e alive
    stop_daemon
}

@test "a lookup that hangs does not hold up a stop" {
    preload stuck-lookup
    job mail "url: 'smtp://stuck.invalid', to: a@example.org" "timeout: 300ms" "grace: 100ms"
    run -1 timeout -s KILL 60 rota once it
    wait_until test -e stalled
    job mail "url: 'smtp://stuck.invalid', to: a@example.org, timeout: 300ms"
    run -1 timeout -s KILL 60 rota once it
    output_has "timed out"
}

@test "with no url, sendmail gets the mail and its recipients" {
    make_sendmail
    job mail "sendmail: sendmail, to: [root, A <a@example.org>], from: me@example.org, body: hi"
    run -0 rota once it
    received '.arguments == ["-i", "-f", "me@example.org", "--", "root", "a@example.org"]'
    received '.body == "hi\n" and (.headers | has("Date") and has("Message-ID"))'
}

@test "a sendmail that is missing or fails says so" {
    job mail "sendmail: sendmail, to: root"
    run -1 rota once it
    output_has 'name an SMTP server in "url"'
    make_sendmail "echo queue full; exit 75"
    run -1 rota once it
    output_has "queue full" "exit status 75"
}

@test "a sendmail that hangs is stopped at the mail's timeout, in every mode" {
    make_sendmail 'sleep 600; exit'
    for mode in loop thread process; do
        job mail "sendmail: sendmail, to: root, timeout: 200ms" "mode: $mode"
        run -1 timeout -s KILL 60 rota once it
        output_has "sendmail: timed out after 0.2s"
        run -1 pgrep -f "^/bin/sh $PWD/sendmail"
    done
}

@test "with only recipients, a handler reports what failed, how, and its output" {
    make_sendmail
    job mail "sendmail: sendmail, to: root"
    add_failing_job
    start_daemon
    wait_until test -e received.json
    stop_daemon
    received '.headers.Subject | startswith("[rota] backup failed on ")'
    received '.body | contains("exit status 3") and contains("<b>=c\nBcc: x@example.org\n.\n")'
    received '.body | contains("\u001b") | not'
}

@test "a report names the slot that failed, and a subject its date in the job's zone" {
    make_sendmail
    job mail "sendmail: sendmail, to: root, subject: '{{failed.date}}'"
    echo '  backup: {schedule: "0 2 * 3 *", timezone: Asia/Tokyo, run: exit 3, on-failure: [it]}' >>rota.yaml
    start_daemon
    run -1 rota trigger backup --due 2020-03-02 --wait
    wait_until test -e received.json
    stop_daemon
    received '.headers.Subject == "2020-03-02"'
    received '.body | contains("\nDue:     2020-03-01T17:00:00Z\n")'
}

@test "what failed cannot add a header" {
    make_sendmail
    job mail "sendmail: sendmail, to: root, subject: '{{failed.output}}'"
    add_failing_job
    start_daemon
    wait_until test -e received.json
    stop_daemon
    received '.headers.Bcc == null and (.headers.Subject | contains("Bcc: x@example.org"))'
}

@test "under notify: change, a recovery is reported as one" {
    make_sendmail
    job mail "sendmail: sendmail, to: root"
    echo '  backup: {every: 50ms, run: test -e received.json, on-failure: [it], notify: change}' >>rota.yaml
    start_daemon
    wait_until grep -qs "backup has recovered on" received.json
    stop_daemon
}

@test "options that cannot work are errors in the file" {
    refused mail "sendmail: none, to: []" '"to" is empty'
    refused mail "sendmail: none, to: -oi" "write an address as"
    refused mail "sendmail: none, to: \"a@example.org\\nBcc: b@example.org\"" "write an address as"
    refused mail "sendmail: none, to: root, from: 'a, b'" "must be one address"
    refused mail "sendmail: none, to: root, subject: '{{jbo}}'" "unknown placeholder"
    refused mail "sendmail: none, to: root, user: ada" 'name it in "url"'
    refused mail "to: root, url: 'file://$PWD/x'" "must begin with smtp:// or smtps://"
}

@test "a param stays text in a subject and a body, and may not be the program" {
    serve smtp
    job mail "url: 'smtp://127.0.0.1:$port', starttls: false, to: a@example.org, subject: {param: p},
        body: '<{{param.p}}>'" 'params: {p: {pattern: "(?s).*"}}'
    rota once it --set $'p={{job}}\nBcc: b@example.org'
    received '.recipients == ["a@example.org"] and .headers.Subject == "{{job}} Bcc: b@example.org"'
    received '.body == "<{{job}}\nBcc: b@example.org>\n"'
    refused mail "to: a@example.org, sendmail: {param: p}" "a param may not be a program"
}

@test "mail passes rota test" {
    serve smtp
    job mail "url: 'smtp://127.0.0.1:$port', starttls: false, from: z@example.org, to: [a@example.org],
        subject: hello, body: there"
    run -0 rota test it
}
