/* What happens at the edge of a particle's box, or of an image. */
#pragma once

/* For particles GPC_OPEN is called none and GPC_STICKY absorb. For images they are called zero and clamp. */
typedef enum gpc_boundary { GPC_OPEN, GPC_STICKY, GPC_REFLECT, GPC_PERIODIC } gpc_boundary;
