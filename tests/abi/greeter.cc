// A plugin in C++, with the standard library and an exception inside its step.

#include <rota/plugin.h>
#include <stdexcept>
#include <string>

static RotaStep greet(RotaRun *run)
{
    try {
        throw std::runtime_error(std::string("hello, ") + rota_option_string(run, "who"));
    } catch (const std::exception &greeting) {
        rota_log(run, ROTA_LOG_INFO, "%s", greeting.what());
    }
    return rota_done(run);
}

static const RotaOption options[] = {
    { .name = "who", .type = ROTA_OPTION_STRING, .fallback = "C++" },
    {},
};

ROTA_PLUGIN(
        .name = "greeter", .options = options,
        .start = [](RotaRun *run) { return rota_yield(run, greet); });
