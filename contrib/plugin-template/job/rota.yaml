# `rota once myplugin` runs this job now, and `rota run` keeps it on its schedule.
plugins: [./myplugin.so]

jobs:
  "myplugin":
    every: 5s
    plugin: "myplugin"
    with: {limit: 100}
