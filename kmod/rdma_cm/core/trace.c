// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The one definition of the tracepoints. */
#include "core.h"

#define CREATE_TRACE_POINTS
#include "trace.h"
