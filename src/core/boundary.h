/* What happens at the edge of a particle's box, or of an image. */
#pragma once

/* For particles, the first two are called none and absorb; for images, zero and clamp. */
typedef enum gpc_boundary { GPC_OPEN, GPC_STICKY, GPC_REFLECT, GPC_PERIODIC } gpc_boundary;
