# What the tests of the YAML reader share.
# shellcheck disable=SC2154

setup() {
    enter_scratch
    cp "$BUILDDIR/tests/plugins/.libs/typed.so" .
}

# Checks that the file on standard input is refused, with each of the given texts.
refused() {
    cat >rota.yaml
    run -2 rota check
    output_has "$@"
}

# Checks that the file on standard input passes, with each of the given texts in what is printed.
accepted() {
    cat >rota.yaml
    run -0 rota check
    output_has "$@"
}

# Checks how many lines the last `run` printed.
line_count_is() {
    ((${#lines[@]} == $1))
}

# Builds NAME.so from the C on standard input, with any further flags for the compiler.
build_object() {
    cc -shared -fPIC -x c - -I"$SRCDIR/core/include" -o "$1.so" "${@:2}"
}
