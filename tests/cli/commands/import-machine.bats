#!/usr/bin/env bats
# rota import: what cron takes from its machine, and the files that it ignores.
# The right values are those that Debian's cron 3.0pl1-162 gave.
# shellcheck disable=SC2016

load ../support/import

enabled_jobs() {
    rota check --json | jq -r '[.[] | select(.enabled and .plugin == "exec") | .job] | join(" ")'
}

@test "a job has /etc/environment and the locale, below its crontab's variables and cron's PATH" {
    use_own_machine
    printf '%s\n' 'PATH="/usr/games:/usr/bin:/bin"' A=machine B=machine LANG=C 'export C="x y"' >etc/environment
    echo LANG=de_DE.UTF-8 >etc/default/locale
    import <<<$'B=crontab\n@daily echo "$A $B $C $LANG $PATH"'
    sed -i '/^  user:/d' rota.yaml # no groups can be set in the namespace
    job_prints echo "machine crontab x y de_DE.UTF-8 /usr/bin:/bin"

    printf 'ID=linuxmint\nID_LIKE="ubuntu debian"\n' >etc/os-release
    import_files crontab
    sed -i '/^  user:/d' rota.yaml
    job_prints echo "machine crontab x y de_DE.UTF-8 /usr/games:/usr/bin:/bin"
}

@test "without --from, a crontab is for the cron of the machine's distribution" {
    use_own_machine
    import <<<$'CRON_TZ=UTC\n@daily true'
    warned "crontab:1: warning: CRON_TZ is carried over as cronie has it" "--from cronie"
    printf 'ID=rocky\nID_LIKE="rhel centos fedora"\n' >etc/os-release
    import_files crontab
    yaml_has "PATH: /usr/bin:/bin:/usr/sbin:/sbin" /etc/locale.conf
    [ "$(grep -c CRON_TZ warnings)" = 0 ]
}

@test "without MAILTO, output is mailed to the job's user if the machine can send mail" {
    use_own_machine
    mkdir sbin
    sed -i "s|mount --bind|mount --bind $PWD/sbin /usr/sbin \&\& &|" bin/rota
    import --system <<<'@daily ann true'
    warned "crontab:1: warning: with no MAILTO"
    install /bin/true sbin/sendmail
    import_files --system crontab
    yaml_has "on-output: [mail-ann]" "to: [ann]"
    [ ! -s warnings ]
}

@test "what PAM did for a job and rota cannot is warned of, at its line" {
    use_own_machine
    printf '%s\n' '# limits' '* soft nofile 4096' 'bob hard nproc 5' >etc/security/limits.conf
    echo '@staff - priority 5' >etc/security/limits.d/staff.conf
    printf '# variables\nEDITOR DEFAULT=vi\n' >etc/security/pam_env.conf
    printf 'A=1\nB=a#b\n' >etc/environment
    echo 'no-name=1' >etc/default/locale
    import --system <<<$'@daily root one\n@daily ann two\n@daily ann three'
    warned 'crontab:2: warning: cron gave the jobs of ann the limit "soft nofile 4096" of /etc/security/limits.conf:2' \
        "limits.d/staff.conf:1" "/etc/security/pam_env.conf:2: warning" "/etc/environment:2: warning" \
        "rota cannot read /etc/default/locale:1"
    output_lacks "jobs of root" nproc crontab:3
    yaml_has 'env-file: ["-/etc/environment"]'
}

@test "the jobs of an expired account are disabled, and those of one that will expire end then" {
    use_own_machine
    printf '%s\n' 'gone:x:20000:0:99999:7::1:' 'forced:x:0:0:99999:7:::' 'aged:x:100:0:90:7:::' \
        'locked:!:20000:0:99999:7:::' 'leaving:x:20000:0:99999:7::47482:' >etc/shadow
    sed -E 's/([^:]*).*/@daily \1 \1/' etc/shadow | import --system
    [ "$(enabled_jobs)" = "locked leaving" ]
    yaml_has "# Disabled, since the account or password of gone has expired." "until: 2099-12-31T23:59:59Z"
    warned "crontab:3: warning: the account or password of aged has expired"
}

@test "the jobs of a file that cron ignores for its name or its mode are disabled" {
    mkdir cron.d
    for name in plain_2-a dotted.sh old.rpmsave backup~ shared program linked; do
        echo "@daily root ${name//[.~]/_}" >"cron.d/$name"
    done
    echo 'Put your jobs here.' >cron.d/README.txt
    chmod 664 cron.d/shared
    chmod 755 cron.d/program
    ln cron.d/linked second-name
    import_files --from cron --system cron.d/*
    [ "$(enabled_jobs)" = "plain_2-a program" ]
    warned "dotted.sh:1: warning: cron ignores this file, because of its name" "shared:1: warning" "mode is 664"
    import_files --from cronie --system cron.d/[a-z]*
    [ "$(enabled_jobs)" = "dotted_sh linked plain_2-a" ]
    import_files --system - <cron.d/shared
    [ "$(enabled_jobs)" = shared ]
}

@test "so are those of a file in the spool that others may read, or of another's file" {
    mkdir -p spool/cron/crontabs cron.d
    echo '@daily one' >spool/cron/crontabs/root
    import_files --from cron spool/cron/crontabs/root
    [ "$(enabled_jobs)" = "" ]
    chmod 600 spool/cron/crontabs/root
    import_files --from cron spool/cron/crontabs/root
    [ "$(enabled_jobs)" = one ]

    echo '@daily root two' >cron.d/two
    chown 12345 cron.d/two || skip "only root can give a file away"
    import_files --system cron.d/two
    [ "$(enabled_jobs)" = "" ]
    warned "because of its owner"
}

@test "with --system, the lines of a file in the spool still name no user" {
    mkdir -p spool/cron/crontabs cron.d
    install -m 600 <(echo '@daily php artisan') spool/cron/crontabs/nobody
    echo '@daily root true' | tee cron.d/{one,two.old} >/dev/null
    import_files --system cron.d/* spool/cron/crontabs/*
    yaml_has $'run: php artisan\n    user: nobody' "# Disabled, since cron ignored cron.d/two.old, because of its name."
    [ "$(grep -c "no MAILTO" warnings)" -le 1 ]
}

@test "so are all those of a file in which Debian's cron cannot read one line" {
    use_own_machine
    mkdir etc/cron.d
    for line in 'MAILTO=\n' '0/5 * * * * root a\n' '0 0 L * * root a\n' '0 0 * * monday root a\n' '@DAILY root a\n' \
        '@daily nobody-here a\n' "@daily root a $(printf %01000d 0)\n" '@daily root a'; do
        printf '@daily root good\n%b' "$line" >etc/cron.d/jobs
        rota import --system /etc/cron.d/jobs >rota.yaml 2>warnings
        yaml_has $'good:\n    enabled: false'
        warned "cron ignores this file, because"
    done
    printf '@daily root good\nMAILTO=""\n*/5,1-9/2 * * jul-dec wed root a\n# the end' >etc/cron.d/jobs
    import_files --system /etc/cron.d/jobs
    [ "$(enabled_jobs)" = "good a" ]
}
