# Ground truth for vector search, under three metrics. Try it in a copy, since the results land beside this file:
#   cp configs/ground-truth.yaml /tmp && gpucomp run /tmp/ground-truth.yaml
# For your own data, remove the two gen jobs and name your files under "inputs".
defaults:
  command: knn
  inputs: [queries.fbin, base.fbin]
  k: 100

jobs:
  - {name: base, command: gen, kind: normal, rows: 2e4, dim: 96, output: base.fbin}
  - {name: queries, command: gen, kind: normal, rows: 200, dim: 96, seed: 1, output: queries.fbin}

  # .gt is big-ann's format, with ids and distances; .ivecs has only the ids.
  - {name: l2, metric: l2, output: [l2.gt, l2.ivecs]}
  - {name: cosine, metric: cosine, output: cosine.gt}
  - {name: ip, metric: ip, output: ip.gt}

  # Put your index's ids in place of ip.gt.
  - name: ip as a stand-in for cosine
    command: recall
    inputs: [queries.fbin, base.fbin, ip.gt]
    metric: cosine
    k: 10
