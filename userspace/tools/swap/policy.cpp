// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/swap/policy.h"

#include <linux/capability.h>

#include "lib/fd.h"
#include "lib/text.h"

namespace hawser::swapping {

bool may_load_modules(const std::string& root) {
    constexpr std::string_view key = "CapEff:";
    for (const std::string& line : split(read_file(root + "/proc/self/status"), '\n')) {
        if (line.starts_with(key)) {
            return (std::stoull(line.substr(key.size()), nullptr, 16) >> CAP_SYS_MODULE & 1) != 0;
        }
    }
    return false;
}

bool modules_disabled(const std::string& root) {
    return try_read_file(root + "/proc/sys/kernel/modules_disabled") == "1\n";
}

bool secure_boot(const std::string& root) {
    // Four bytes of attributes, and then the value.
    const auto variable = try_read_file(
        root + "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c");
    return variable && variable->size() == 5 && variable->back() == 1;
}

std::string signature_demand(const std::string& root) {
    const auto lockdown = try_read_file(root + "/sys/kernel/security/lockdown");
    if (lockdown && lockdown->find("[none]") == std::string::npos) {
        return secure_boot(root) ? "Secure Boot has locked the kernel down"
                                 : "the kernel is locked down";
    }
    if (try_read_file(root + "/sys/module/module/parameters/sig_enforce") == "Y\n") {
        return "module.sig_enforce is set";
    }
    return "";
}

} // namespace hawser::swapping
