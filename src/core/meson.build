sources += files(
  'distance_limit.c',
  'kdtree.c',
  'points.c',
  'problem.c',
  'tile.c',
)
