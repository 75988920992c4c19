// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/error.h"

#include <string>

namespace hawser {

void throw_errno(std::string_view what, int error) {
    throw std::system_error(error, std::generic_category(), std::string(what));
}

} // namespace hawser
