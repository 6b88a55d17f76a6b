// Counts what a GPU's memory system would be asked to do. docs/kernels.md states the rule.
//
// A request is one access in the code, made by the lanes of a warp that are at the same place in
// the control flow (see paths.h). The threads take turns here, so a warp's requests stay open until
// all of its threads wait or have ended.
#pragma once
#include "memory.h"
#include "paths.h"

#ifndef _PRACTICE_COUNTING
// A runner that only checks compiles none of this.
const bool counting = false;
void count_access(const char* address, long size, Action action, const void* caller, bool range);
void close_requests(), print_counts();
#else
const bool counting = true;

const long SECTOR = 32, WORD = 4, BANKS = 32;
const long MAX_OPEN_REQUESTS = 1 << 18, MAX_TOUCHES = 4096;

struct Request {
    const char* addresses[WARP];  // null for a thread that takes no part
};

// One access in the code.
struct Site {
    const void* code;
    Action action;
    bool shared;
    long size, piece;
    Site *next, *next_in_bucket;

    long accesses, requests;
    long cost, least;  // sectors, and the fewest that hold as many bytes; or bank conflicts, and 0
    Request worst;
    long worst_waste;
};

// One access by one thread. Only the first few are kept, for pictures of small launches.
struct Touch {
    const Site* site;
    uint32_t thread;
    const char* address;
};

// A request that more lanes may still join.
struct OpenRequest {
    uint64_t place;
    Site* site;
    OpenRequest* next_in_bucket;
    Request request;
};

const long OPEN_BUCKETS = 1 << 16;
static OpenRequest *open_requests, *open_buckets[OPEN_BUCKETS];
static Site *sites, *buckets[1024];
static Touch touches[MAX_TOUCHES];
static long touch_count, open_count;

static Region* region_of(const char* address) {
    for (Region* region = regions; region < regions + region_count; region++)
        if ((size_t)(address - region->start) < (size_t)region->size) return region;
    return nullptr;
}

static Site& find_site(const void* code, Action action, bool shared, long size, long piece) {
    Site*& bucket = buckets[(uintptr_t)code % 1024];
    for (Site* site = bucket; site; site = site->next_in_bucket)
        if (site->code == code && site->action == action && site->shared == shared &&
            site->size == size && site->piece == piece)
            return *site;
    Site* site = allocate<Site>(0);
    *site = {code, action, shared, size, piece, sites, bucket};
    return *(sites = bucket = site);
}

static Request& find_request(Site& site) {
    uint64_t place = hash(current_path().top->place, (uintptr_t)&site);
    OpenRequest*& bucket = open_buckets[place % OPEN_BUCKETS];
    for (OpenRequest* open = bucket; open; open = open->next_in_bucket)
        if (open->place == place) return open->request;
    if (open_count == MAX_OPEN_REQUESTS)
        report({"uncountable", now(site.code), {}, -1, 0, MAX_OPEN_REQUESTS});
    // The system gives this memory only as it is used.
    if (!open_requests) open_requests = allocate<OpenRequest>(MAX_OPEN_REQUESTS);
    open_requests[open_count] = {place, &site, bucket};
    bucket = &open_requests[open_count++];
    return bucket->request;
}

static void join_request(Site& site, const char* address) {
    find_request(site).addresses[(current_thread - first_thread_of_block) % WARP] = address;
    site.accesses++;
    if (touch_count < MAX_TOUCHES) touches[touch_count++] = {&site, current_thread - 1, address};
}

static void count_access(const char* address, long size, Action action, const void* caller,
                         bool range) {
    const Region* region = region_of(address);
    if (!region || (region->shared && !region->writable)) return;  // a constant, or g++'s guard
    long width = range ? 1 << __builtin_ctzl(size | WORD) : size;
    for (long piece = 0; piece < size; piece += width)
        join_request(find_site(caller, action, region->shared, width, piece), address + piece);
}

// Sorts the different values of address / unit into `found`, and says how many there are.
static int distinct(const char* const* addresses, int lanes, long unit, uintptr_t* found) {
    int count = 0, shift = __builtin_ctzl(unit);
    for (int lane = 0; lane < lanes; lane++) {
        if (!addresses[lane]) continue;
        uintptr_t value = (uintptr_t)addresses[lane] >> shift;
        int place = count;
        while (place && found[place - 1] > value) place--;
        if (place && found[place - 1] == value) continue;
        for (int later = count++; later > place; later--) found[later] = found[later - 1];
        found[place] = value;
    }
    return count;
}

// The banks serve 128 bytes at once, so values of 8 or 16 bytes go by half or quarter warps.
static long bank_conflicts(const Request& request, long size) {
    int lanes = size > WORD ? WARP * WORD / size : WARP;
    long conflicts = 0;
    for (unsigned first = 0; first < WARP; first += lanes) {
        uintptr_t words[WARP];
        int depth[BANKS] = {}, deepest = 1;
        for (int n = distinct(request.addresses + first, lanes, WORD, words); n--;)
            if (++depth[words[n] % BANKS] > deepest) deepest++;
        conflicts += deepest - 1;
    }
    return conflicts;
}

// Atomics on one address go one after another, so a sector is visited once for each of them.
static long atomic_sectors(const Request& request) {
    uintptr_t found[WARP];
    int count = distinct(request.addresses, WARP, 1, found), deepest = 0;
    long sectors = 0;
    for (int n = 0; n < count; n++) {
        int repeats = 0;
        for (const char* address : request.addresses) repeats += (uintptr_t)address == found[n];
        if (n && found[n] / SECTOR != found[n - 1] / SECTOR) deepest = 0;
        if (repeats > deepest) sectors += repeats - deepest, deepest = repeats;
    }
    return sectors;
}

// How many different values address / unit has. Scattered addresses would be slow to sort.
static int count_distinct(const Request& request, long unit) {
    uintptr_t slots[64], previous = 0;
    uint64_t taken = 0;
    int count = 0, shift = __builtin_ctzl(unit);
    for (const char* address : request.addresses) {
        uintptr_t value = (uintptr_t)address >> shift;
        if (!address || value == previous) continue;
        previous = value;
        unsigned slot = value * 0x9e3779b97f4a7c15 >> 58;
        while (taken >> slot & 1 && slots[slot] != value) slot = (slot + 1) % 64;
        count += !(taken >> slot & 1);
        taken |= 1ul << slot;
        slots[slot] = value;
    }
    return count;
}

static void close_request(Site& site, const Request& request) {
    long cost = 0, least = 0;
    if (!site.shared) {
        cost = site.action >= ATOMIC ? atomic_sectors(request) : count_distinct(request, SECTOR);
        // Threads in different sectors cannot share an address.
        long addresses = site.action < ATOMIC && cost == WARP ? WARP : count_distinct(request, 1);
        least = (addresses * site.size + SECTOR - 1) / SECTOR;
    } else if (site.action < ATOMIC) {
        cost = bank_conflicts(request, site.size);
    }
    if (!site.requests++ || cost - least > site.worst_waste) {
        site.worst = request;
        site.worst_waste = cost - least;
    }
    site.cost += cost;
    site.least += least;
}

static void close_requests() {
    for (OpenRequest* open = open_requests; open < open_requests + open_count; open++) {
        close_request(*open->site, open->request);
        open_buckets[open->place % OPEN_BUCKETS] = nullptr;
    }
    open_count = 0;
}

static void print_place(long who, const char* address) {
    const Region* region = region_of(address);
    fprintf(stderr, "[%ld, %ld, %ld]", who, region - regions, address - region->start);
}

// One line of JSON for each site, the last that was reached first. counting.py reads them.
static void print_counts() {
    setvbuf(stderr, nullptr, _IOFBF, 0);
    for (const Site* site = sites; site; site = site->next) {
        fprintf(stderr,
                "{\"code\": %lu, \"action\": %d, \"shared\": %d, \"size\": %ld, \"accesses\": %ld, "
                "\"requests\": %ld, \"cost\": %ld, \"least\": %ld, \"worst\": [",
                (uintptr_t)site->code, site->action, site->shared, site->size, site->accesses,
                site->requests, site->cost, site->least);
        int printed = 0;
        for (unsigned lane = 0; lane < WARP; lane++) {
            if (!site->worst.addresses[lane]) continue;
            if (printed++) fputs(", ", stderr);
            print_place(lane, site->worst.addresses[lane]);
        }
        fputs("], \"touches\": [", stderr);
        printed = 0;
        for (const Touch* touch = touches; touch < touches + touch_count; touch++) {
            if (touch->site != site) continue;
            if (printed++) fputs(", ", stderr);
            print_place(touch->thread, touch->address);
        }
        fputs("]}\n", stderr);
    }
    fflush(stderr);
}
#endif
