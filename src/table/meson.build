sources += files(
  'histogram.c',
  'input.c',
  'labels.c',
  'rank_parts.c',
  'renumber.c',
  'skip_invalid.c',
  'skipped_rows.c',
  'summary.c',
  'writer.c',
)
