# Matches GPS points to places, in three ways. Try it in a copy, since the results land beside this file:
#   cp configs/geographic-join.yaml /tmp && gpucomp run /tmp/geographic-join.yaml
# For your own data, remove the two gen jobs and name your files under "inputs".
defaults:
  metric: haversine # degrees in, kilometres out
  inputs: [points.npy, places.csv]

jobs:
  - {name: points, command: gen, kind: sphere, rows: 2e5, output: points.npy}
  - {name: places, command: gen, kind: sphere, rows: 8000, seed: 1, output: places.csv}

  # These wait for both files, and then run side by side.
  - name: nearest
    command: knn
    output: nearest.csv
  - name: three within 200 km
    command: knn
    k: 3
    max-distance: 200
    output: three.npy
  - name: places within 300 km
    command: radius
    radius: 300
    count: true
    output: density.csv
