sources += files(
  'budget.c',
  'cell_spaces.c',
  'cells.c',
  'cost.c',
  'filter_spaces.c',
  'methods.c',
  'search.c',
  'tiled.c',
)
