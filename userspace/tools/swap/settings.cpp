// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/swap/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/text.h"
#include "tools/modules/modules.h"

namespace hawser::swapping {
namespace {

// As the kernel reads them: a value may have spaces within quotes, and a dash is an underscore.
std::vector<std::string> option_names(const std::string& options) {
    std::string plain;
    bool quoted = false;
    for (const char character : options) {
        if (character == '"') {
            quoted = !quoted;
        } else if (std::isspace(static_cast<unsigned char>(character)) == 0) {
            plain += character == '-' ? '_' : character;
        } else if (!quoted) {
            plain += ' ';
        }
    }
    std::vector<std::string> names = split(plain, ' ');
    for (std::string& name : names) {
        name = name.substr(0, name.find('='));
    }
    return names;
}

std::string advice(const std::string& module, const std::string& name, const Parameters& known) {
    for (const auto& [other, names] : known) {
        if (names.contains(name)) {
            return fmt::format("it is one of {}", other);
        }
    }
    const std::set<std::string>& names = known.at(module);
    return names.empty() ? "it has none" : "it has " + join({names.begin(), names.end()}, ", ");
}

} // namespace

std::vector<std::string> settings_in_effect(const std::string& root) {
    std::vector<std::string> lines;
    for (const std::string module : cm_modules) {
        if (module_stack(module, root + "/sys/module") != Stack::hawser) {
            continue;
        }
        std::vector<std::string> settings;
        const auto add = [&](const std::string& name, const std::string& path) {
            if (const auto value = try_read_file(path)) {
                settings.push_back(fmt::format("{}={}", name, trim(*value)));
            }
        };
        const std::string folder = fmt::format("{}/sys/module/{}/parameters/", root, module);
        for (const std::string& name : list_directory(folder)) {
            add(name, folder + name);
        }
        if (module == "rdma_ucm") {
            add("net.rdma_ucm.max_backlog", root + "/proc/sys/net/rdma_ucm/max_backlog");
        }
        if (!settings.empty()) {
            lines.push_back(module + ": " + join(settings, " "));
        }
    }
    return lines;
}

std::vector<UnknownSetting> unknown_settings(const std::string& module, const std::string& options,
                                             const Parameters& known) {
    std::vector<UnknownSetting> unknown;
    for (const std::string& name : option_names(options)) {
        // The kernel takes these two for every module.
        if (!known.at(module).contains(name) && name != "dyndbg" && name != "async_probe") {
            unknown.push_back(
                {fmt::format("{} has no setting '{}', so that is ignored", module, name),
                 "correct it in modprobe.d or on the boot line; " + advice(module, name, known)});
        }
    }
    return unknown;
}

std::vector<UnknownSetting> unknown_settings(const ModuleSet& own) {
    ModuleSet files = own;
    if (!own.empty() && own.size() < cm_modules.size()) {
        // In a checkout, each module has a folder of its own.
        const auto folder = std::filesystem::path(own.front().path).parent_path();
        try {
            files.push_back(
                find_modules(Stack::hawser, {folder, folder.parent_path()}, true).back());
        } catch (const EnvironmentError&) {
            // A set needs no ib_ucm.
        }
    }

    Parameters known;
    for (const ModuleFile& file : files) {
        known[file.name] = modules::parameters(file.path);
    }
    std::vector<UnknownSetting> unknown;
    for (const ModuleFile& file : files) {
        std::ranges::move(unknown_settings(file.name, modules::options(file.name), known),
                          std::back_inserter(unknown));
    }
    return unknown;
}

} // namespace hawser::swapping
