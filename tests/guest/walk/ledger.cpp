// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "walk/ledger.h"

#include <algorithm>

namespace hawser::walk {
namespace {

constexpr size_t most_findings = 10;

std::string id_text(uint64_t uid) {
    return "the id with uid " + std::to_string(uid);
}

} // namespace

uint64_t Ledger::open_account(uint64_t file, Tick began) {
    const std::lock_guard lock(mutex_);
    accounts_.push_back({file, began});
    return accounts_.size();
}

void Ledger::set_handle(uint64_t uid, uint32_t handle) {
    const std::lock_guard lock(mutex_);
    accounts_.at(uid - 1).handle = handle;
}

void Ledger::on_event(const Event& event, uint64_t file, Tick began) {
    const std::lock_guard lock(mutex_);
    count(event.name);
    if (event.uid == 0) {
        untagged_.push_back({event.name, event.handle, file, began, tick()});
        return;
    }
    if (event.uid > accounts_.size()) {
        fail(event.name + " for " + id_text(event.uid) + ", which was never made");
        return;
    }

    Account& account = accounts_[event.uid - 1];
    const uint32_t bit = 1U << event.type;
    if (account.destroyed < began) {
        fail(event.name + " after the destroy of " + id_text(event.uid));
    }
    if (!event.request && !event.about_group && event.handle != account.handle) {
        fail(event.name + " with another handle than that of " + id_text(event.uid));
    }
    if (event.only_once && (account.types_seen & bit) != 0) {
        fail("a second " + event.name + " for " + id_text(event.uid));
    }
    account.types_seen |= bit;
    account.read++;
}

void Ledger::on_destroy(uint64_t uid, uint32_t reported) {
    const std::lock_guard lock(mutex_);
    Account& account = accounts_.at(uid - 1);
    if (account.reported_on_destroy) {
        fail(id_text(uid) + " was destroyed twice");
    }
    account.destroyed = tick();
    account.reported_on_destroy = reported;
}

void Ledger::on_migrate(uint64_t uid, uint32_t read_before, uint32_t reported) {
    const std::lock_guard lock(mutex_);
    if (reported < read_before) {
        fail("MIGRATE_ID reported " + std::to_string(reported) + " events for " + id_text(uid) +
             " when " + std::to_string(read_before) + " had been read");
    }
    accounts_.at(uid - 1).reported_on_migrate = reported;
}

uint32_t Ledger::events_read(uint64_t uid) const {
    const std::lock_guard lock(mutex_);
    return accounts_.at(uid - 1).read;
}

// Only ib_ucm has such events, and its ids never change files.
void Ledger::attribute(const Untagged& event, const std::vector<Account*>& same_handle) {
    std::vector<Account*> owners;
    for (Account* account : same_handle) {
        if (account->file == event.file && account->began < event.ended &&
            account->destroyed > event.began) {
            owners.push_back(account);
        }
    }
    if (owners.empty()) {
        fail(event.name + " for handle " + std::to_string(event.handle) + ", which no id had");
    }
    for (Account* account : owners) {
        account->read++;
        account->doubtful |= owners.size() > 1;
    }
}

void Ledger::balance() {
    const std::lock_guard lock(mutex_);
    std::map<uint32_t, std::vector<Account*>> by_handle;
    for (Account& account : accounts_) {
        if (account.handle) {
            by_handle[*account.handle].push_back(&account);
        }
    }
    for (const Untagged& event : untagged_) {
        attribute(event, by_handle[event.handle]);
    }
    untagged_.clear();

    uint64_t uid = 0;
    for (const Account& account : accounts_) {
        uid++;
        const uint32_t reported = account.reported_on_destroy.value_or(account.reported_on_migrate);
        const bool exact = account.reported_on_destroy && !account.doubtful;
        if (std::max(reported, account.reported_on_migrate) > account.read ||
            (exact && reported != account.read)) {
            fail("the kernel reported " + std::to_string(reported) + " events for " + id_text(uid) +
                 ", and " + std::to_string(account.read) + " were read");
        }
    }
}

void Ledger::count(std::string_view what) {
    const std::lock_guard lock(mutex_);
    const auto found = totals_.find(what);
    (found != totals_.end() ? found : totals_.emplace(what, 0).first)->second++;
}

uint64_t Ledger::total(std::string_view what) const {
    const std::lock_guard lock(mutex_);
    const auto found = totals_.find(what);
    return found != totals_.end() ? found->second : 0;
}

std::string Ledger::totals() const {
    const std::lock_guard lock(mutex_);
    std::string text;
    for (const auto& [what, number] : totals_) {
        text += (text.empty() ? "" : ", ") + what + " " + std::to_string(number);
    }
    return text;
}

void Ledger::fail(std::string finding) {
    const std::lock_guard lock(mutex_);
    if (findings_.size() < most_findings) {
        findings_.push_back(std::move(finding));
    }
}

std::vector<std::string> Ledger::findings() const {
    const std::lock_guard lock(mutex_);
    return findings_;
}

} // namespace hawser::walk
