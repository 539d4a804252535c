# `rota agenda` lists this job's coming runs, and `rota run` runs them.
plugins: [./myplugin.so]

jobs:
  example:
    timezone: UTC
    schedule: {plugin: "myplugin", with: {period: 5s}}
    run: echo "this run is for $ROTA_DUE"
