sources += files(
  'budget.c',
  'cell_spaces.c',
  'cells.c',
  'cost.c',
  'methods.c',
  'search.c',
  'tiled.c',
)
