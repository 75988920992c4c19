// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The modules' counts, in Prometheus's text format. No id is looked at.
#pragma once

#include <string>

namespace hawser::inspect {

// Without Hawser's modules there is only hawser_up, which is then 0.
std::string read_metrics();

// Replaces a regular file in one step, so that a reader never sees a part. All may read it.
void replace_file(const std::string& path, const std::string& text);

} // namespace hawser::inspect
