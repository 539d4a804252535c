#!/usr/bin/env bats
# Keeps the JSON Schema and the manual in step with the reader.

load ../support/common
load ../support/config

# Debian's packages install for the system's Python, whichever is first on PATH.
needs_jsonschema() {
    /usr/bin/python3 -c 'import jsonschema, yaml' 2>/dev/null ||
        skip "python3-jsonschema or python3-yaml is not installed"
}

# Prints "yes" or "no" for each file, by whether the schema accepts it.
judge_by_schema() {
    /usr/bin/python3 - "$SRCDIR/conf/rota.schema.json" "$@" <<'END'
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
for name in sys.argv[2:]:
    document = json.loads(json.dumps(yaml.safe_load(open(name, "rb")), default=str))
    print("yes" if jsonschema.Draft7Validator(schema).is_valid(document) else "no", name)
END
}

@test "the committed schema is what the tables of keys give (make update-schema)" {
    "$BUILDDIR/conf/write-schema" | diff - "$SRCDIR/conf/rota.schema.json"
}

@test "the schema and the reader accept and refuse the same samples" {
    needs_jsonschema
    local n=0 sample
    for sample in 'run: x' 'run: [a, 1, {env: B}], env: {A: 1, B: {file: f}}, nice: -5, ok-exit: 1' \
        'run: x, priority: High, enabled: "yes", timeout: none, grace: 0, every: 1 hour 5m' \
        'run: x, retry: 3, x-note: [1], jitter: ~' 'run: x, retry: {backoff: 1.5, delay: .5s}' \
        'run: x, limits: {memory: 2GiB, cpu: 50%, processes: 64}' 'run: x, limits: none' 'run: x, env-file: [a, -b]' \
        'run: x, schedule: ["@daily", {plugin: sun, with: {event: noon, latitude: 1.5, longitude: 0}}]' \
        'plugin: ./typed.so, with: {label: x, items: [1], pairs: {a: {env: B}}}'; do
        n=$((n + 1))
        echo "jobs: {a: {$sample}}" >"good-$n.yaml"
        rota check "good-$n.yaml"
    done
    for sample in 'shedule: x' 'priority: urgent' 'timeout: 5' 'enabled: maybe' 'retry: 0' \
        'retry: {tries: 1}' 'env: [a]' 'env: {A: {fil: f}}' 'nice: high' 'after: {a: b}' \
        'schedule: {with: {}}' 'schedule: {plugin: sun, event: noon}' 'limits: 5' 'limits: {cpu: 2}' 'limits: {processes: 0}'; do
        n=$((n + 1))
        echo "jobs: {a: {run: x, $sample}}" >"bad-$n.yaml"
        run -2 rota check "bad-$n.yaml"
    done
    extract_yaml "$SRCDIR/docs/configuration.md"
    run -0 judge_by_schema good-*.yaml configuration-*.yaml bad-*.yaml
    output_has "yes good" "yes configuration" "no bad"
    output_lacks "no good" "no configuration" "yes bad"
}

@test "the manual has a row for every key, with its default and its choices" {
    python3 - "$SRCDIR/conf/rota.schema.json" "$SRCDIR/docs/configuration.md" <<'END'
import json, sys
schema, lines = json.load(open(sys.argv[1])), open(sys.argv[2], encoding="utf-8").readlines()

def check(keys, prefix):
    for name, key in keys.get("properties", {}).items():
        words = [key.get("default")] + [word for form in key["anyOf"] for word in form.get("enum", [])]
        rows = [line for line in lines if line.startswith(f"| `{prefix}{name}` |")]
        assert any(all(f"`{word}`" in row for word in words if word) for row in rows), prefix + name
        for form in key["anyOf"]:
            check(form, name + ".")

check(schema, "")
check(schema["definitions"]["job"], "")
END
}
