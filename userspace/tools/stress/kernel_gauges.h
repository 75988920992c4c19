// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the kernel has allocated, and the references on its modules, on either stack.
#pragma once

#include "tools/stress/growth.h"

namespace hawser::stress {

// Each slab cache, each caller of vmalloc, large kmallocs, and the pages that nothing accounts for.
Gauges memory_gauges(const std::string& proc = "/proc");

Gauges module_gauges(const std::string& proc = "/proc");

// Has the kernel free what it merely caches, and what waits on a CPU's own list in these gauges.
void release_cached_memory(const std::vector<std::string>& gauges);

// Whether the gauge is of a cache that grows by design, until memory is short.
bool is_reclaimable(const std::string& gauge);

// KASAN holds freed memory back, which looks just like a leak. This takes a moment.
bool kernel_quarantines_memory();

inline constexpr std::string_view object_gauge_prefix = "the object count ";

// To be called before `gauges` are added, if more programs use the connection managers than at the
// reading `previous`. What these hold is no leak, but a driver's references stay under watch.
void allow_for_new_users(Growth& growth, const Gauges& previous, Gauges& gauges);

} // namespace hawser::stress
