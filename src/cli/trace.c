
#include "cli/capture_options.h"
#include "cli/commands.h"
#include "output/destination.h"
#include "probe/tracer.h"

static const char usage[] =
    "usage: callmap trace PROBE... [OPTION...] SCOPE\n\n"
    "Prints or counts the hits of probes, filtered in the kernel. 'callmap list' finds probes.\n"
    "SCOPE is -- COMMAND..., -p PID, --cgroup PATH, --unit NAME or --all.\n\n"
    "PROBE, with globs:\n"
    "  tracepoint:GROUP:NAME  kprobe:FN  kretprobe:FN  fentry:FN  fexit:FN  profile:hz:N\n"
    "  uprobe:FILE:FN  uretprobe:FILE:FN  usdt:FILE:[PROVIDER:]NAME\n"
    "  ust:PROVIDER:NAME  (a CALLMAP_PROBE, filtered in its process, without root)\n"
    "EXPR has C's integer operators, casts, -> and [], and ~ to match a glob:\n"
    "  arg0... args.NAME retval duration pid tid uid cpu comm probe service endpoint trace_id\n"
    "  str(X) str(X, LENGTH) ksym(X) usym(X) kstack ustack";

struct settings {
    struct buffer wheres, prints, keys, sums, histograms;
    bool counts, wants_fast_returns, is_flight_recorder;
    const char *format, *output;
    int64_t interval, duration;
    struct buffer routes, names;
    uint64_t buffer_mebibytes, max_probes;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_row expression_rows[] = {
    {"where", 0, OPTION_LIST, FIELD(wheres), "EXPR", "keep only the hits for which it holds"},
    {"print", 0, OPTION_LIST, FIELD(prints), "EXPR,...", "print each hit (its own arguments)"},
    {"count-by", 0, OPTION_LIST, FIELD(keys), "EXPR,...", "count the hits of each key"},
    {"sum", 0, OPTION_LIST, FIELD(sums), "EXPR", "add it up, for each key"},
    {"hist", 0, OPTION_LIST, FIELD(histograms), "EXPR", "draw its histogram, for each key"},
    {0},
};

static const struct option_row rows[] = {
    {"count", 0, OPTION_FLAG, FIELD(counts), NULL, "count the hits, with no key"},
    {"interval", 'i', OPTION_DURATION, FIELD(interval), "TIME",
     "print and reset the counts so often"},
    {"duration", 0, OPTION_DURATION, FIELD(duration), "TIME", "stop after 30s, 5m, 1h, ..."},
    {"format", 'f', OPTION_STRING, FIELD(format), "NAME", "text, json, or folded for flame graphs"},
    {"output", 'o', OPTION_STRING, FIELD(output), "FILE", "write there, not to standard output"},
    {"routes", 0, OPTION_LIST, FIELD(routes), "[SERVICE=]FILE", "route templates, for endpoint"},
    {"name", 0, OPTION_LIST, FIELD(names), "RULE", "a rule that names a service, as in record"},
    {"buffer-size", 0, OPTION_NUMBER, FIELD(buffer_mebibytes), "MIB",
     "the buffer (4), or ust's of a CPU"},
    {"max-probes", 0, OPTION_NUMBER, FIELD(max_probes), "N", "the cap on uprobes (10000)"},
    {"fast-returns", 0, OPTION_FLAG, FIELD(wants_fast_returns), NULL,
     "let uretprobes replace return addresses: cheaper, and riskier"},
    {"flight-recorder", 0, OPTION_FLAG, FIELD(is_flight_recorder), NULL,
     "keep ust's latest events, and print them at the end"},
    {0},
};

/* All that the words become. */
struct request {
    struct arena arena;
    struct query query;
    struct buffer specs;
    struct scope scope;
    struct tracer_options options;
    struct mistake mistake;
};

static void request_free(struct request *request)
{
    BUFFER_EACH(struct probe_spec, spec, &request->specs)
        probe_spec_free(spec);
    buffer_free(&request->specs);
    query_free(&request->query);
    arena_free(&request->arena);
    scope_free(&request->scope);
    routes_free(request->options.routes);
    services_free(request->options.services);
}

static int parse_one(struct request *request, const char *option, const struct buffer *sources,
                     const struct syntax **syntax)
{
    BUFFER_EACH(const char *, source, sources) {
        if (*syntax)
            return fail(&request->mistake.error, "--%s can be given once", option);
        if (!(*syntax = syntax_parse(&request->arena, *source, &request->mistake)))
            return -1;
    }
    return 0;
}

static int parse_lists(struct request *request, const struct buffer *sources, struct buffer *list)
{
    BUFFER_EACH(const char *, source, sources) {
        if (syntax_parse_list(&request->arena, *source, list, &request->mistake))
            return -1;
    }
    return 0;
}

static size_t count_ust_probes(const struct request *request)
{
    size_t count = 0;

    BUFFER_EACH(const struct probe_spec, spec, &request->specs)
        count += spec->kind == PROBE_UST;
    return count;
}

static int check_flight_recorder(const struct request *request, struct error *error)
{
    if (count_ust_probes(request) < BUFFER_COUNT(&request->specs, struct probe_spec))
        return fail(error, "--flight-recorder takes only ust: probes");
    if (request->query.counts)
        return fail(error, "--flight-recorder keeps events, so it cannot count them too");
    return 0;
}

static int parse_query(struct request *request, const struct settings *settings)
{
    const struct trace_format *format = request->options.format;
    struct error *error = &request->mistake.error;
    struct query *query = &request->query;

    if (parse_one(request, "where", &settings->wheres, &query->where) ||
        parse_lists(request, &settings->prints, &query->prints) ||
        parse_lists(request, &settings->keys, &query->keys) ||
        parse_one(request, "sum", &settings->sums, &query->sum) ||
        parse_one(request, "hist", &settings->histograms, &query->histogram))
        return -1;
    if (!format->add_event && (query->prints.length || query->histogram))
        return fail(error, "--format %s has no place for --print or --hist", format->name);
    if (!format->add_event && !query->keys.length) {
        syntax_parse_list(&request->arena, count_ust_probes(request) ? "ustack" : "ustack,kstack",
                          &query->keys, &request->mistake);
    }
    query->counts = settings->counts || query->keys.length || query->sum || query->histogram ||
                    (settings->interval && !query->prints.length);
    if (settings->interval && !query->counts)
        return fail(error, "--interval needs --count, --count-by, --sum or --hist");
    return settings->is_flight_recorder ? check_flight_recorder(request, error) : 0;
}

static int parse_specs(struct request *request, const struct buffer *operands,
                       const struct settings *settings, struct error *error)
{
    if (!operands->length)
        return fail(error, "say what to trace, such as tracepoint:syscalls:sys_enter_openat; "
                           "'callmap list' finds probes");
    BUFFER_EACH(const char *, operand, operands) {
        struct probe_spec *spec = BUFFER_PUSH(&request->specs, struct probe_spec);

        if (probe_spec_parse(spec, *operand, error))
            return -1;
        spec->wants_fast_returns = settings->wants_fast_returns;
    }
    return 0;
}

static int load_names(struct request *request, const struct settings *settings, struct error *error)
{
    struct capture_request naming = capture_request_default();

    naming.routes = settings->routes;
    naming.names = settings->names;

    int result = capture_request_load_names(&naming, error);
    request->options.routes = naming.options.routes;
    request->options.services = naming.options.services;
    request->options.has_name_rules = settings->names.length > 0;
    routes_list_declared(naming.options.routes, &request->query.routes);
    return result;
}

static int run(struct request *request, const struct settings *settings)
{
    struct error *error = &request->mistake.error;
    struct tracer *tracer = tracer_prepare(&request->options, &request->mistake);
    bool is_for_programs = request->options.format != &trace_text_format;
    FILE *stream = tracer ? destination_open(settings->output, is_for_programs, error) : NULL;
    int status = stream ? tracer_run(tracer, stream, error) : -1;

    if (stream)
        fclose(stream);
    tracer_free(tracer);
    return status;
}

/* A mistake in an expression takes three lines, so it is told here. */
static int report(const struct mistake *mistake, const struct settings *settings,
                  struct error *error)
{
    CLEANUP(buffer_free) struct buffer lines = {0};

    for (const struct option_row *row = expression_rows; row->name; row++) {
        const struct buffer *sources = (const void *)((const char *)settings + row->offset);

        BUFFER_EACH(const char *, source, sources) {
            if (mistake_underline(mistake, *source, &lines)) {
                tell("--%s: %s", row->name, mistake->error.message);
                fputs(buffer_string(&lines), stderr);
                return EXIT_ERROR;
            }
        }
    }
    *error = mistake->error;
    return -1;
}

static int trace(const struct settings *settings, const struct buffer *operands,
                 const struct scope_request *scope, struct error *error)
{
    CLEANUP(request_free) struct request request = {0};
    struct error *failure = &request.mistake.error;
    int status = -1;

    request.options = (struct tracer_options){&request.scope,
                                              &request.specs,
                                              &request.query,
                                              trace_format_named(settings->format, failure),
                                              .is_flight_recorder = settings->is_flight_recorder,
                                              .max_probes = settings->max_probes,
                                              .duration = settings->duration,
                                              .interval = settings->interval};
    if (request.options.format && !parse_specs(&request, operands, settings, failure) &&
        !parse_query(&request, settings) && !scope_resolve(scope, &request.scope, failure) &&
        !load_names(&request, settings, failure) &&
        !options_size_ring(settings->buffer_mebibytes, &request.options.buffer_size, failure))
        status = run(&request, settings);
    return status < 0 ? report(&request.mistake, settings, error) : status;
}

int command_trace(char **words, struct error *error)
{
    struct settings settings = {.format = "text", .max_probes = DEFAULT_MAX_PROBES};
    struct scope_request scope = {0};
    const struct option_group groups[] = {{SCOPE_TITLE, scope_options, &scope},
                                          {"Expressions", expression_rows, &settings},
                                          {"Options", rows, &settings},
                                          {0}};
    struct arguments arguments = {0};
    int status = options_parse(groups, words, &arguments, error);

    scope.command = arguments.command;
    if (status == 0 && arguments.wants_help)
        options_print_help(groups, usage, stdout);
    else if (status == 0)
        status = trace(&settings, &arguments.operands, &scope, error);
    options_free(groups, &arguments);
    return status;
}
