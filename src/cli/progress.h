/* The progress display: a bar on a terminal, else a plain line a minute. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct gpc_meter {
    FILE *to;
    int width; /* of the terminal; 0 for none */
    const char *stage;
    double began, next_update;
    bool drawn;
} gpc_meter;

/* Seconds from some fixed moment. */
double gpc_meter_now(void);

/* Takes a report of progress, and draws it if that is due. */
void gpc_meter_update(gpc_meter *meter, double now, const char *stage, double done, double total, const char *unit);
/* Makes way for other output. */
void gpc_meter_clear(gpc_meter *meter);
