sources += files(
  'budget.c',
  'cost.c',
  'methods.c',
  'search.c',
  'tiled.c',
)
