sources += files(
  'distance_limit.c',
  'kdtree.c',
  'metric.c',
  'points.c',
  'tile.c',
)
