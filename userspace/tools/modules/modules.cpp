// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/modules/modules.h"

#include <fmt/core.h>
#include <libkmod.h>

#include <cstring>
#include <memory>

#include "lib/error.h"

namespace hawser::modules {
namespace {

using Context = std::unique_ptr<kmod_ctx, decltype(&kmod_unref)>;
using Module = std::unique_ptr<kmod_module, decltype(&kmod_module_unref)>;

// A context ties each name to one file, and both stacks use the same names. So each module gets a
// context of its own, which it keeps alive. Null if `open` fails, with the reason in errno.
Module open_module(decltype(&kmod_module_new_from_name) open, const std::string& which) {
    const Context context(check(kmod_new(nullptr, nullptr), "start libkmod"), kmod_unref);
    kmod_set_log_priority(context.get(), 0); // The callers report errors.
    kmod_module* module = nullptr;
    errno = -open(context.get(), which.c_str(), &module);
    return {module, kmod_module_unref};
}

// The kernel gives these two numbers a meaning of its own when it loads a module.
const char* load_error_text(int error) {
    if (error == ENOEXEC) {
        return "the kernel does not take its format";
    }
    return error == ENOENT ? "its file, or a symbol that it needs, is missing" : strerror(error);
}

std::multimap<std::string, std::string> all_fields(const std::string& path) {
    std::multimap<std::string, std::string> fields;
    const Module module = open_module(kmod_module_new_from_path, path);
    kmod_list* list = nullptr;
    if (!module || kmod_module_get_info(module.get(), &list) < 0) {
        return fields;
    }
    const std::unique_ptr<kmod_list, decltype(&kmod_module_info_free_list)> owner(
        list, kmod_module_info_free_list);
    for (const kmod_list* entry = list; entry != nullptr; entry = kmod_list_next(list, entry)) {
        const char* value = kmod_module_info_get_value(entry);
        fields.emplace(kmod_module_info_get_key(entry), value != nullptr ? value : "");
    }
    return fields;
}

} // namespace

std::map<std::string, std::string> info(const std::string& path) {
    const auto fields = all_fields(path);
    return {fields.begin(), fields.end()};
}

std::set<std::string> parameters(const std::string& path) {
    std::set<std::string> names;
    for (const auto& [key, value] : all_fields(path)) {
        if (key == "parm" || key == "parmtype") {
            names.insert(value.substr(0, value.find(':')));
        }
    }
    return names;
}

std::string options(const std::string& name) {
    const Module module = open_module(kmod_module_new_from_name, name);
    const char* text = module ? kmod_module_get_options(module.get()) : nullptr;
    return text != nullptr ? text : "";
}

bool installed(const std::string& name) {
    const Module module = open_module(kmod_module_new_from_name, name);
    return module && kmod_module_get_path(module.get()) != nullptr;
}

void insert(const std::string& name, const std::string& path) {
    const Module module = open_module(kmod_module_new_from_path, path);
    const int error =
        module ? -kmod_module_insert_module(module.get(), 0, kmod_module_get_options(module.get()))
               : errno;
    if (error != 0) {
        throw std::runtime_error(
            fmt::format("{} did not load: {}: {}", name, path, load_error_text(error)));
    }
}

void remove(const std::string& name) {
    const Module module = open_module(kmod_module_new_from_name, name);
    const int error = module ? -kmod_module_remove_module(module.get(), KMOD_REMOVE_NOWAIT) : errno;
    if (error == EWOULDBLOCK) {
        throw std::runtime_error(name + " did not unload: it is in use");
    }
    if (error != 0) {
        throw_errno(name + " did not unload", error);
    }
}

} // namespace hawser::modules
