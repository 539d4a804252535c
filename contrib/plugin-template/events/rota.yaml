# `rota run` runs this job for each line that you add to lines.txt.
plugins: [./myplugin.so]

jobs:
  example:
    events: {plugin: "myplugin", with: {file: lines.txt}}
    run: echo "$ROTA_PARAM_LINE" >>seen.txt
