// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Network namespaces with no name. Failures throw std::system_error.
#pragma once

#include "lib/fd.h"

namespace hawser {

// A new namespace. It ends, with its interfaces, once this and its sockets have gone.
class Netns {
public:
    Netns();

    int fd() const { return fd_.get(); }

private:
    Fd fd_;
};

// Keeps the calling thread in a namespace. What it creates there stays there.
class InNetns {
public:
    explicit InNetns(const Netns& netns);
    InNetns(const InNetns&) = delete;
    InNetns& operator=(const InNetns&) = delete;
    ~InNetns();

private:
    Fd home_;
};

} // namespace hawser
