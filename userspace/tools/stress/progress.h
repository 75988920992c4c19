// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Progress on standard error: one line that is rewritten on a terminal, else a line now and then.
#pragma once

#include <chrono>
#include <string_view>

namespace hawser::stress {

class Progress {
public:
    Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    // Whether it is time for show().
    bool due() const { return std::chrono::steady_clock::now() >= next_; }
    void show(std::string_view line);

private:
    std::chrono::milliseconds interval() const;

    bool terminal_;
    std::chrono::steady_clock::time_point next_;
};

} // namespace hawser::stress
