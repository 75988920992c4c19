// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The other processes of a test, and the memory that it shares with them.
#pragma once

#include <sys/mman.h>

#include <functional>
#include <new>
#include <string>

#include "lib/child.h"
#include "lib/error.h"

namespace hawser::isolation {

// A child process that is killed with this object.
class Helper {
public:
    // Call with no other thread running.
    Helper(std::string name, const std::function<void()>& body);
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;
    ~Helper();

    // Throws what the body has thrown, if it has.
    bool running();

private:
    Child child_;
};

// A T that helpers see too, if they are forked later.
template <typename T> class Shared {
public:
    Shared() {
        void* memory =
            mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) {
            throw_errno("mmap");
        }
        value_ = new (memory) T();
    }
    Shared(const Shared&) = delete;
    Shared& operator=(const Shared&) = delete;
    ~Shared() { munmap(value_, sizeof(T)); }

    T& operator*() const { return *value_; }
    T* operator->() const { return value_; }

private:
    T* value_;
};

// Waits for as long as building a large storm can take, and throws if that is not enough.
void await(const std::string& what, const std::function<bool()>& condition);

} // namespace hawser::isolation
