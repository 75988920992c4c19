// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creates the tracepoints, below all their users. */
#include "core.h"

#define CREATE_TRACE_POINTS
#include "trace.h"
