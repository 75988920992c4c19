// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Reading, loading and unloading kernel modules, over libkmod.
#pragma once

#include <map>
#include <set>
#include <string>

namespace hawser::modules {

// The fields of a module's file, such as "vermagic". Empty if it cannot be read as a module.
std::map<std::string, std::string> info(const std::string& path);

// The names of the parameters that a module's file describes.
std::set<std::string> parameters(const std::string& path);

// What modprobe.d and the boot line give to the module of this name.
std::string options(const std::string& name);

// Whether the running kernel's module tree has a file for this name.
bool installed(const std::string& name);

// Loads this very file, with its options from modprobe.d and the boot line, but not what it
// depends on. Throws std::runtime_error.
void insert(const std::string& name, const std::string& path);

// Throws std::runtime_error, at once if the module is in use.
void remove(const std::string& name);

} // namespace hawser::modules
