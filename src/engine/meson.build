sources += files(
  'arrays.c', 'brownian.c', 'cell_map.c', 'cells.c', 'cells_saved.c', 'cells_split.c', 'cells_visit.c', 'context.c', 'convert.c',
  'crew.c', 'crew_ref.c', 'depot.c', 'devices.c', 'direct.c', 'filter.c', 'found.c', 'gen.c', 'info.c', 'job.c', 'keeper.c', 'knn.c',
  'muster.c', 'options.c', 'pairs.c', 'pipeline.c', 'placement.c', 'query.c', 'ranks.c', 'ranks_output.c',
  'ranks_rounds.c', 'recall.c', 'run.c', 'search.c', 'tiles.c', 'transfer.c',
)
