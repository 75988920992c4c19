// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/history.h"

#include "lib/fd.h"
#include "lib/text.h"

namespace hawser {

std::string dump_histories(const std::string& root) {
    std::string dump;
    for (const std::string name : {"ib_cm/failures", "ib_cm/connections", "rdma_cm/connections"}) {
        const auto text = try_read_file(root + "/" + name);
        if (!text) {
            continue;
        }
        dump += "== " + name + "\n";
        for (const std::string& line : split(*text, '\n')) {
            dump += printable(join(split(line, '\t'), " ")) + "\n";
        }
    }
    return dump;
}

} // namespace hawser
