// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "walk/pool.h"

#include <stdexcept>
#include <string>
#include <utility>

namespace hawser::walk {
namespace {

constexpr unsigned turns_per_contest = 5;

} // namespace

Pool::Arrival::Arrival(Pool& pool) : pool_(pool) {
    const std::lock_guard lock(pool_.mutex_);
    allowed_ = !pool_.contest_;
    if (allowed_) {
        pool_.arrivals_++;
    }
}

Pool::Arrival::~Arrival() {
    const std::lock_guard lock(pool_.mutex_);
    if (allowed_ && --pool_.arrivals_ == 0 && pool_.contest_) {
        pool_.changed_.notify_all();
    }
}

std::shared_ptr<OpenFile> Pool::file(unsigned slot) {
    const std::lock_guard lock(mutex_);
    return files_.at(slot);
}

// The caller's reference keeps the file from closing under the lock.
void Pool::replace(unsigned slot, const std::shared_ptr<OpenFile>& old,
                   std::shared_ptr<const ucm::CommandFile> fresh) {
    const std::lock_guard lock(mutex_);
    if (files_.at(slot) != old) {
        return;
    }
    files_.at(slot).reset(fresh ? new OpenFile{std::move(fresh), ++files_opened_, slot} : nullptr);
    if (old) {
        old->retired = true;
        std::erase_if(ids_, [&](const auto& id) {
            return id->home == old && id->holders == 0 && id != contest_;
        });
    }
}

size_t Pool::size() {
    const std::lock_guard lock(mutex_);
    return ids_.size();
}

Pool::Held Pool::hold(const std::shared_ptr<SharedId>& id) {
    id->holders++;
    return Held(new Hold{*this, id, id->home});
}

Pool::Held Pool::add(std::shared_ptr<SharedId> id, std::shared_ptr<OpenFile> home) {
    const std::lock_guard lock(mutex_);
    for (const auto& other : ids_) {
        if (other->handle == id->handle) {
            throw std::runtime_error("two live ids have handle " + std::to_string(id->handle));
        }
    }
    id->home = std::move(home);
    return hold(ids_.emplace_back(std::move(id)));
}

Pool::Held Pool::pick(Random& random) {
    const std::lock_guard lock(mutex_);
    if (ids_.empty()) {
        return nullptr;
    }
    const auto& id = ids_[random.below(ids_.size())];
    return id != contest_ ? hold(id) : nullptr;
}

Pool::Held Pool::find(uint64_t uid) {
    const std::lock_guard lock(mutex_);
    for (const auto& id : ids_) {
        if (id->uid == uid && id != contest_) {
            return hold(id);
        }
    }
    return nullptr;
}

void Pool::move(const Hold& hold, std::shared_ptr<OpenFile> to) {
    const std::lock_guard lock(mutex_);
    hold.id->home.swap(to);
}

void Pool::unlist(const SharedId& id) {
    std::erase_if(ids_, [&](const auto& other) { return other.get() == &id; });
}

void Pool::release(SharedId& id) {
    const std::lock_guard lock(mutex_);
    if (--id.holders != 0) {
        return;
    }
    if (&id == contest_.get()) {
        if (turns_ != 0) {
            return;
        }
        id.contested = false;
        contest_.reset();
        changed_.notify_all();
    }
    if (id.destroyed || id.home->retired) {
        unlist(id);
    }
}

bool Pool::withdraw(const Hold& hold) {
    const std::lock_guard lock(mutex_);
    if (hold.id->holders != 1 || hold.id == contest_ || hold.id->home != hold.home) {
        return false;
    }
    unlist(*hold.id);
    return true;
}

void Pool::start_contest(const Hold& hold) {
    const std::lock_guard lock(mutex_);
    if (!contest_ && !hold.id->destroyed) {
        contest_ = hold.id;
        contest_->contested = true;
        turns_ = turns_per_contest;
    }
}

// Threads gather here until the last arrival is over, and so start together.
Pool::Held Pool::join_contest() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !contest_ || (turns_ != 0 && arrivals_ == 0); });
    if (!contest_) {
        return nullptr;
    }
    turns_--;
    return hold(contest_);
}

} // namespace hawser::walk
