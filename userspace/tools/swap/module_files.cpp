// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/swap/module_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/text.h"
#include "tools/modules/modules.h"

namespace hawser::swapping {
namespace {

constexpr int search_depth = 3;

std::vector<std::string> files_named(const std::string& module, const std::string& folder,
                                     int depth = search_depth) {
    std::vector<std::string> here;
    std::vector<std::string> below;
    for (const std::string& entry : list_directory(folder)) {
        const std::string path = folder + "/" + entry;
        for (const char* suffix : {".ko", ".ko.xz", ".ko.zst", ".ko.gz"}) {
            if (entry == module + suffix) {
                here.push_back(path);
            }
        }
        if (depth > 0 && !entry.starts_with('.')) {
            std::ranges::move(files_named(module, path, depth - 1), std::back_inserter(below));
        }
    }
    std::ranges::move(below, std::back_inserter(here));
    return here;
}

// Empty if the file is not that module.
std::optional<ModuleFile> read_module(const std::string& name, const std::string& path) {
    std::map<std::string, std::string> fields = modules::info(path);
    if (fields["name"] != name) {
        return std::nullopt;
    }
    return ModuleFile{.name = name,
                      .path = path,
                      .release = fields["vermagic"].substr(0, fields["vermagic"].find(' ')),
                      .version = fields["version"],
                      .srcversion = fields["srcversion"],
                      .depends = split(fields["depends"], ','),
                      .is_signed = fields.contains("sig_id")};
}

// If there is none, `flaw` may say why.
std::optional<ModuleFile> find_module(const std::string& name, Stack stack,
                                      const std::string& place, std::string& flaw) {
    for (const std::string& path : files_named(name, place)) {
        std::optional<ModuleFile> file = read_module(name, path);
        if (!file) {
            flaw = fmt::format("{} is damaged, or is not {}", path, name);
        } else if (file->stack() != stack) {
            continue;
        } else if (file->release != kernel_release()) {
            flaw = fmt::format("{} was built for Linux {}", path, file->release);
        } else {
            return file;
        }
    }
    return std::nullopt;
}

std::optional<ModuleFile> find_loaded_module(const std::string& name, const Places& places) {
    for (const std::string& place : places) {
        for (const std::string& path : files_named(name, place)) {
            if (auto file = read_module(name, path); file && file->loaded()) {
                return file;
            }
        }
    }
    return std::nullopt;
}

} // namespace

Stack ModuleFile::stack() const {
    return version.starts_with("hawser-") ? Stack::hawser : Stack::stock;
}

bool ModuleFile::loaded() const {
    return module_stack(name) == stack() && release == kernel_release() &&
           trim(try_read_file("/sys/module/" + name + "/srcversion").value_or("")) == srcversion;
}

Places installed_places(const std::string& root) {
    const std::string tree = root + "/lib/modules/" + kernel_release();
    // Some versions of DKMS move away the modules that they replace.
    return {tree + "/updates", tree + "/extra", tree + "/kernel/drivers/infiniband/core",
            root + "/var/lib/dkms/hawser/original_module/" + kernel_release()};
}

Places own_places(const std::string& from) {
    if (!from.empty()) {
        return {std::filesystem::canonical(from)};
    }
    constexpr std::string_view built = "/build/user/bin/hawser";
    const std::string self = std::filesystem::read_symlink("/proc/self/exe");
    Places places = installed_places();
    if (self.ends_with(built)) {
        places.insert(places.begin(), self.substr(0, self.size() - built.size()) + "/kmod");
    }
    return places;
}

ModuleSet find_modules(Stack stack, const Places& places, bool with_ib_ucm) {
    const size_t count = cm_modules.size() - (with_ib_ucm ? 0 : 1);
    std::string first_flaw;
    for (const std::string& place : places) {
        ModuleSet set;
        std::string flaw;
        while (auto file = find_module(cm_modules[set.size()], stack, place, flaw)) {
            set.push_back(std::move(*file));
            if (set.size() == count) {
                return set;
            }
            flaw = fmt::format("{} has the {} {} but not its {}, and a set cannot be mixed", place,
                               to_string(stack), set.back().name, cm_modules[set.size()]);
        }
        if (first_flaw.empty()) {
            first_flaw = flaw;
        }
    }
    throw EnvironmentError(
        fmt::format("no {} modules for Linux {}: {}", to_string(stack), kernel_release(),
                    first_flaw.empty() ? "none in " + join(places, ", ") : first_flaw));
}

std::optional<ModuleSet> find_loaded_modules(const Places& places) {
    ModuleSet set;
    for (const char* name : cm_modules) {
        if (module_stack(name) != Stack::none) {
            std::optional<ModuleFile> file = find_loaded_module(name, places);
            if (!file) {
                return std::nullopt;
            }
            set.push_back(std::move(*file));
        }
    }
    return set;
}

} // namespace hawser::swapping
