sources += files(
  'distance_limit.c',
  'dtype.c',
  'kdtree.c',
  'metric.c',
  'points.c',
  'tile.c',
)
