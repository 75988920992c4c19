// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The summary of make bench, from the bench.json in which it gathers its parts.
// scripts/hawser_bench names the parts, and judges the targets.
#pragma once

#include <string>

#include "tools/report/field.h"

namespace hawser::report {

// Both throw std::invalid_argument if the document lacks something.
std::string summary_markdown(const Field& gathered);
std::string cost_chart(const Field& gathered);

} // namespace hawser::report
