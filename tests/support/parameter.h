// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A module parameter that a test has changed.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "lib/fd.h"

namespace hawser {

inline std::string parameter_path(const std::string& module, const std::string& name) {
    return "/sys/module/" + module + "/parameters/" + name;
}

// Sets the parameter, and puts the old value back on destruction.
class Parameter {
public:
    Parameter(const std::string& module, const std::string& name, const std::string& value)
        : path_(parameter_path(module, name)), usual_(read_file(path_)) {
        std::erase(usual_, '\n');
        write_file(path_, value);
    }
    Parameter(const Parameter&) = delete;
    Parameter& operator=(const Parameter&) = delete;
    ~Parameter() { EXPECT_NO_THROW(write_file(path_, usual_)); }

private:
    std::string path_;
    std::string usual_;
};

// Setting the window also ends its growth, so this puts both back.
class FixedWindow {
public:
    explicit FixedWindow(size_t size) : window_("ib_cm", "window", std::to_string(size)) {}

private:
    Parameter growth_{"ib_cm", "window_grows", "Y"};
    Parameter window_;
};

} // namespace hawser
