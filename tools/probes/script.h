/* Reads a probe script from standard input and echoes it with a real allocator's answers.
 * README.md describes the lines. */
#ifndef VS_PROBES_SCRIPT_H
#define VS_PROBES_SCRIPT_H

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

struct Case {
    std::string name;
    std::string policy;
    uint64_t capacity = 0;

    /* A numeric or True/False option of the policy string. */
    double option(const std::string &key, double fallback) const
    {
        size_t at = policy.find("," + key + ":");
        if (at == std::string::npos)
            return fallback;
        const char *value = policy.c_str() + at + key.size() + 2;
        return *value == 'T' ? 1 : std::strtod(value, nullptr);
    }
};

struct Step {
    std::string verb;
    uint64_t id = 0;
    uint64_t size = 0;
    uint32_t stream = 0;
};

/* A Probe is made from a Case and has allocate, free, control and reserved. */
template <typename Probe> void run_case(const Case &header, std::string &line)
{
    Probe probe(header);
    std::map<uint64_t, Step> requests;
    std::map<uint64_t, void *> pointers;
    while (std::getline(std::cin, line) && line.rfind("case ", 0) != 0) {
        Step step;
        std::istringstream(line) >> step.verb >> step.id >> step.size >> step.stream;
        void *pointer = nullptr;
        if (step.verb == "a") {
            requests[step.id] = step;
            pointer = pointers[step.id] = probe.allocate(step.size, step.stream);
        } else if (step.verb != "f") {
            probe.control(step);
        } else if (pointers[step.id]) {
            probe.free(pointers[step.id], requests[step.id].size, step.stream);
        }
        std::cout << step.verb << ' ' << step.id << ' ' << step.size << ' ' << step.stream << ' '
                  << reinterpret_cast<uintptr_t>(pointer) << ' ' << probe.reserved() << '\n';
    }
}

template <typename Probe> int run_script()
{
    std::string line;
    std::getline(std::cin, line);
    while (std::cin) {
        Case header;
        std::string word;
        std::istringstream(line) >> word >> header.name >> header.policy >> header.capacity;
        std::cout << line << std::endl;
        run_case<Probe>(header, line);
    }
    return 0;
}

/* A driver that hands out addresses with no memory behind them, so that an allocator which never
 * touches its memory needs none. Each range lies below the last, as a GPU's mostly do. */
class PaperDriver
{
  public:
    explicit PaperDriver(uint64_t capacity) : capacity_(capacity ? capacity : UINT64_MAX)
    {
    }

    void *allocate(uint64_t size)
    {
        if (size > capacity_ - held_)
            return nullptr;
        held_ += size;
        next_ -= size;
        return reinterpret_cast<void *>(next_);
    }

    void free(uint64_t size)
    {
        held_ -= size;
    }

    uint64_t held() const
    {
        return held_;
    }

  private:
    uint64_t capacity_;
    uint64_t held_ = 0;
    uint64_t next_ = UINT64_C(1) << 40;
};

#endif
