sources += files(
  'array_input.c',
  'array_output.c',
  'file_rows.c',
  'histogram.c',
  'input.c',
  'rank_parts.c',
  'renumber.c',
  'skip_invalid.c',
  'skipped_rows.c',
  'spooled.c',
  'summary.c',
  'writer.c',
)
