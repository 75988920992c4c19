// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/results/pending.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

namespace hawser::results {

Pending::Pending(Destination destination) : destination_(std::move(destination)) {
    if (const char* folder = getenv("HAWSER_PENDING"); folder != nullptr && *folder != '\0') {
        path_ = fmt::format("{}/{}.run", folder, getpid());
    }
}

Pending::~Pending() {
    if (wanted()) {
        unlink(path_.c_str());
    }
}

// scripts/hawser_vm/evidence.py reads it: --junit, --output and the JSON, with a NUL between them.
void Pending::update(const std::string& json) const {
    const auto whole = [](const std::string& path) {
        return path.empty() ? path : std::filesystem::absolute(path).lexically_normal().string();
    };
    try {
        write_whole(path_ + ".new",
                    whole(destination_.junit) + '\0' + whole(destination_.directory) + '\0' + json);
        std::filesystem::rename(path_ + ".new", path_);
    } catch (const std::system_error&) {
        // The run matters more, and the runner reports a dead guest in any case.
    }
}

} // namespace hawser::results
