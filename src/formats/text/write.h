/* Writes tables as text. */
#pragma once

#include "formats/format.h"

/* A gpc_format's `encoder` for CSV. A search's result gets a header line, and its labels. */
gpc_status gpc_csv_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                           gpc_error *err);

/* Writes CSV with kept columns. */
extern const gpc_exporter gpc_csv_exporter;

/* A gpc_format's `encoder` for plain values between tabs. */
gpc_status gpc_tabs_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                            gpc_error *err);

/* A gpc_format's `encoder` for plain values between spaces. */
gpc_status gpc_spaces_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err);
