sources += files(
  'budget.c',
  'cost.c',
  'search.c',
  'tiled.c',
)
