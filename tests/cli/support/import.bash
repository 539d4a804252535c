# What the tests of `rota import` share.

load ../support/daemon

setup() {
    enter_daemon_scratch
}

teardown() {
    end_daemon
}

# Imports the file on standard input into rota.yaml, which must pass rota check.
import() {
    cat >./crontab
    import_files "$@" crontab
}

import_files() {
    rota import "$@" >rota.yaml 2>warnings || { cat warnings; return 1; }
    rota check >/dev/null
}

# Runs a job, and checks all that it prints.
# shellcheck disable=SC2154
job_prints() {
    run -0 --separate-stderr rota once "$1"
    [ "$output" = "$2" ] || { echo "it printed: $output"; return 1; }
}

yaml_has() {
    run cat rota.yaml
    output_has "$@"
}

warned() {
    run cat warnings
    output_has "$@"
}

# From here on, rota sees ./etc as /etc. That has the accounts root and ann, and is Debian's.
use_own_machine() {
    unshare -rm true || skip "no mount namespace can be made here"
    mkdir -p etc/default etc/security/limits.d bin
    cp -a /etc/ld.so.cache /etc/alternatives etc/ 2>/dev/null || true
    printf '%s\n' "root:x:0:0::$HOME:/bin/sh" 'ann:x:1000:1000::/home/ann:/bin/sh' >etc/passwd
    printf '%s\n' root:x:0: ann:x:1000: staff:x:50:ann >etc/group
    echo ID=debian >etc/os-release
    cat >bin/rota <<END
#!/bin/sh
exec unshare -rm sh -c 'mount --bind "$PWD/etc" /etc && exec "$BUILDDIR/rota" "\$@"' sh "\$@"
END
    chmod +x bin/rota
    PATH=$PWD/bin:$PATH
}

# Has the mail jobs of rota.yaml append what they send to ./letters.
# shellcheck disable=SC2016
catch_mail() {
    printf '#!/bin/sh\nletter=$(cat)\nprintf "%%s\\n" "$letter" >>letters\n' >sendmail
    chmod +x sendmail
    sed -i 's/^      to: .*/&\n      sendmail: sendmail/' rota.yaml
}
