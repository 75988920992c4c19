// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/results/evidence.h"

#include <sys/klog.h>

#include <algorithm>
#include <system_error>

#include "lib/history.h"
#include "lib/text.h"

namespace hawser::results {

std::string kernel_log_text() {
    constexpr int read_all = 3;
    constexpr int buffer_size = 10;
    // The printed form, with its prefixes, is longer than the stored one.
    std::string raw(2UL * std::max(klogctl(buffer_size, nullptr, 0), 0), '\0');
    const int length = klogctl(read_all, raw.data(), static_cast<int>(raw.size()));
    if (length < 0) {
        return "The kernel log cannot be read: " + std::generic_category().message(errno) + "\n";
    }
    raw.resize(length);
    std::string text;
    for (const std::string& line : split(raw, '\n')) {
        text += printable(line) + "\n";
    }
    return text;
}

std::string kernel_ids_text() {
    const std::string text = dump_histories();
    return text.empty() ? "None: only Hawser's modules keep a history, and only root can read it.\n"
                        : text;
}

} // namespace hawser::results
