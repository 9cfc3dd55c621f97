# How a point cloud's neighbourhoods grow with k: the closing table has each one's mean and largest distance.
# Try it in a copy, since the results land beside this file:
#   cp configs/sweep-k.yaml /tmp && gpucomp run /tmp/sweep-k.yaml
# Add a line, and run it with --resume: only the new job runs.
concurrency: 4
memory: 1G # for all jobs together

defaults: {command: knn, inputs: cloud.npy, self: true}

# The searches share one copy of the cloud and its tree.
jobs:
  - {name: cloud, command: gen, kind: uniform, rows: 3e4, output: cloud.npy}
  - {name: k = 2, k: 2, output: k2.npy}
  - {name: k = 4, k: 4, output: k4.npy}
  - {name: k = 8, k: 8, output: k8.npy}
  - {name: k = 16, k: 16, output: k16.npy}
  - {name: k = 32, k: 32, output: k32.npy}
