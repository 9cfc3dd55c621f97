sources += files(
  'batch.c',
  'file.c',
  'graph.c',
  'ledger.c',
  'run.c',
  'schedule.c',
  'task.c',
  'yaml.c',
)
