// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/swap/swap.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/fd.h"
#include "lib/kernel_log.h"
#include "lib/text.h"
#include "tools/modules/modules.h"
#include "tools/swap/policy.h"

namespace hawser::swapping {
namespace {

// Locked during a swap. It lists the folders that the last one loaded from.
constexpr const char* record_path = "/run/hawser-swap";

Fd lock_record() {
    // Whoever can open the file can lock it.
    Fd record(check(open(record_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                    fmt::format("open {}", record_path)));
    if (flock(record.get(), LOCK_EX | LOCK_NB) < 0) {
        throw EnvironmentError("another swap is in progress");
    }
    return record;
}

void write_record(const Fd& record, const ModuleSet& set) {
    std::string folders;
    for (const ModuleFile& file : set) {
        folders += file.path.substr(0, file.path.rfind('/')) + "\n";
    }
    // The swap stands even if this fails: the next one then has only the stock modules to go back
    // to.
    if (ftruncate(record.get(), 0) == 0) {
        std::ignore = pwrite(record.get(), folders.data(), folders.size(), 0);
    }
}

// The loaded modules that must go: any from the first that differs from the target's, in reverse.
std::vector<std::string> stale_modules(const ModuleSet& target) {
    std::vector<std::string> stale;
    bool differs = false;
    for (const char* name : cm_modules) {
        const auto wanted = std::ranges::find(target, name, &ModuleFile::name);
        const bool present = module_stack(name) != Stack::none;
        differs |= wanted == target.end() ? present : !wanted->loaded();
        if (differs && present) {
            stale.insert(stale.begin(), name);
        }
    }
    return stale;
}

void check_signed(const ModuleSet& set) {
    const std::string demand = signature_demand();
    const auto file = std::ranges::find(set, false, &ModuleFile::is_signed);
    if (!demand.empty() && file != set.end()) {
        throw EnvironmentError(
            fmt::format("{} is not signed, and {}; see hawser doctor", file->path, demand));
    }
}

void load_dependencies(const ModuleSet& set) {
    for (const ModuleFile& file : set) {
        for (const std::string& needed : file.depends) {
            if (std::ranges::find(cm_modules, needed) == cm_modules.end()) {
                load_module(needed);
            }
        }
    }
}

// Returns false, having added to `errors`, if a step fails.
bool try_loading(const ModuleSet& set, std::vector<std::string>& errors) {
    try {
        for (const std::string& name : stale_modules(set)) {
            modules::remove(name);
        }
        for (const ModuleFile& file : set) {
            if (!file.loaded()) {
                modules::insert(file.name, file.path);
            }
        }
        return true;
    } catch (const std::exception& error) {
        errors.emplace_back(error.what());
        return false;
    }
}

void carry_out(Report& report, const ModuleSet& rollback) {
    KernelLog log;
    if (try_loading(report.modules, report.errors)) {
        report.result = Result::swapped;
        return;
    }
    const bool back = try_loading(rollback, report.errors);
    report.result = back ? Result::rolled_back : Result::failed;
    for (const LogRecord& record : log.read()) {
        if (record.from_kernel && record.level <= LOG_WARNING) {
            report.kernel_log.push_back(record.text);
        }
    }
}

} // namespace

void check_privilege() {
    if (!may_load_modules()) {
        throw EnvironmentError("changing modules needs CAP_SYS_MODULE; run this as root");
    }
    if (modules_disabled()) {
        throw EnvironmentError("kernel.modules_disabled is set; reboot without it");
    }
}

Report swap_to(const ModuleSet& target, Places places) {
    const Fd record = lock_record();
    Report report;
    report.before = report.after = loaded_stack();
    report.modules = target;

    const std::vector<std::string> stale = stale_modules(target);
    if (stale.empty() && std::ranges::all_of(target, &ModuleFile::loaded)) {
        return report;
    }
    check_signed(target);
    report.obstacles = find_obstacles(stale);
    if (!report.obstacles.empty()) {
        report.result = Result::refused;
        return report;
    }

    const Places recorded = split(read_to_end(record.get()), '\n');
    places.insert(places.begin(), recorded.begin(), recorded.end());
    std::optional<ModuleSet> rollback = find_loaded_modules(places);
    if (!rollback) {
        rollback = find_modules(Stack::stock, places);
    }
    load_dependencies(target);
    load_dependencies(*rollback);

    carry_out(report, *rollback);
    if (report.passed()) {
        write_record(record, target);
    }
    report.after = loaded_stack();
    return report;
}

void ignore_interruptions() {
    for (const int number : {SIGINT, SIGQUIT, SIGTSTP, SIGHUP, SIGTERM}) {
        std::signal(number, SIG_IGN);
    }
}

} // namespace hawser::swapping
