/* Writes a user's text as one CSV field that stays text in any reader, a spreadsheet included. */
#pragma once

#include "formats/columns.h"

/* Writes `text`, in quotes if it needs them, and after an apostrophe if a spreadsheet would take it for a formula.
 * That takes twice its length and 3 bytes at most. Returns the end. */
char *gpc_csv_escape(char *to, gpc_span text);
