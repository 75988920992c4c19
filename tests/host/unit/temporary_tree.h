// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A folder that stands in for a part of /proc, /sys or debugfs.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "lib/error.h"

namespace hawser {

class TemporaryTree {
public:
    TemporaryTree() : root_(std::filesystem::temp_directory_path() / "hawser-XXXXXX") {
        check(mkdtemp(root_.data()), "mkdtemp");
    }
    TemporaryTree(const TemporaryTree&) = delete;
    TemporaryTree& operator=(const TemporaryTree&) = delete;
    ~TemporaryTree() { std::filesystem::remove_all(root_); }

    const std::string& root() const { return root_; }

    // Returns the file's full path.
    std::string write(const std::string& name, const std::string& text) const {
        const auto path = std::filesystem::path(root_) / name;
        std::filesystem::create_directories(path.parent_path());
        std::ofstream(path) << text;
        return path;
    }

private:
    std::string root_;
};

} // namespace hawser
