# Runs the example in outbox.c.
plugins: [./outbox.so]

jobs:
  outbox:
    every: 1s
    plugin: outbox
    with: {database: app.db}
