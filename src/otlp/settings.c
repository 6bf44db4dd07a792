/*
 * As OpenTelemetry's specification asks, an empty variable is an unset one, and a number or a word
 * that cannot be used is reported and ignored. A bad address or credential stops the start instead.
 */
#include "otlp/settings.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "naming/template_syntax.h"
#include "source/values.h"
#include "util/clock.h"

/* An agent speaks for a whole host, so it queues more than an SDK does, and for longer. */
#define DEFAULT_QUEUE 16384
#define DEFAULT_PATIENCE_MILLISECONDS 300000
#define DEFAULT_BATCH 512
#define DEFAULT_DELAY_MILLISECONDS 1000
#define DEFAULT_TIMEOUT_MILLISECONDS 10000
#define DEFAULT_METHODS "GET,POST,PUT,DELETE,HEAD,OPTIONS,PATCH,CONNECT,TRACE"

static const struct {
    const char *word, *processor, *path;
} signals[OTLP_SIGNAL_COUNT] = {
    [OTLP_TRACES] = {"TRACES", "BSP", "/v1/traces"},
    [OTLP_LOGS] = {"LOGS", "BLRP", "/v1/logs"},
};

struct variable {
    char name[64];
    const char *value; /* NULL if it is unset */
    bool is_specific;  /* to one signal */
};

static struct variable variable_of(const char *prefix, const char *word, const char *suffix)
{
    struct variable variable = {0};

    snprintf(variable.name, sizeof(variable.name), "OTEL_%s%s_%s", prefix, word, suffix);
    variable.value = getenv(variable.name);
    if (variable.value && !text_trim(text_of(variable.value)).length)
        variable.value = NULL;
    return variable;
}

static struct variable exporter_variable(enum otlp_signal signal, const char *suffix)
{
    struct variable specific = variable_of("EXPORTER_OTLP_", signals[signal].word, suffix);

    specific.is_specific = true;
    return specific.value ? specific : variable_of("EXPORTER_OTLP", "", suffix);
}

static struct variable processor_variable(enum otlp_signal signal, const char *suffix)
{
    return variable_of("", signals[signal].processor, suffix);
}

/* Both signals read the general variables, which need only one warning. */
static void ignore(const struct variable *variable, const char *reason)
{
    static struct table told;
    bool is_new;

    table_insert(&told, text_of(variable->name), 0, &is_new);
    if (is_new)
        tell("%s is ignored: %s", variable->name, reason);
}

static uint64_t read_number(struct variable variable, uint64_t least, uint64_t usual)
{
    uint64_t number;

    if (!variable.value)
        return usual;
    if (text_to_number(text_trim(text_of(variable.value)), &number) && number >= least)
        return MIN(number, INT32_MAX);

    AUTO_FREE char *reason =
        string_format("'%s' is not a whole number%s", variable.value, least ? " above 0" : "");
    ignore(&variable, reason);
    return usual;
}

static int64_t read_milliseconds(struct variable variable, uint64_t usual)
{
    return (int64_t)read_number(variable, 0, usual) * MILLISECOND;
}

/* Whether it chooses the other of two words. */
static bool read_choice(struct variable variable, const char *usual, const char *other)
{
    struct text word = text_trim(text_of(variable.value ?: usual));

    if (text_is_in_any_case(word, other))
        return true;
    if (!text_is_in_any_case(word, usual)) {
        AUTO_FREE char *reason =
            string_format("callmap has %s and %s, but not '%s'", usual, other, variable.value);

        ignore(&variable, reason);
    }
    return false;
}

/* The variable lists exporters. One that has only others asks for no OTLP. */
static bool is_switched_off(enum otlp_signal signal)
{
    struct variable exporters = variable_of("", signals[signal].word, "EXPORTER");

    if (read_choice(variable_of("", "SDK", "DISABLED"), "false", "true")) {
        tell("no %s are exported, since OTEL_SDK_DISABLED is true", otlp_signal_names[signal]);
        return true;
    }
    for (struct text rest = text_of(exporters.value ?: "otlp"); rest.length;) {
        if (text_is_in_any_case(text_trim(text_take(&rest, ',')), "otlp"))
            return false;
    }
    tell("no %s are exported, since %s is '%s'", otlp_signal_names[signal], exporters.name,
         exporters.value);
    return true;
}

/* The host and the port, or nothing if it is no HTTP URL. */
static struct text receiver_in(const char *url)
{
    if (strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return text_of("");

    const char *start = strchr(url, ':') + strlen("://");
    struct text authority = {start, strcspn(start, "/?#")};
    const char *at = memrchr(start, '@', authority.length);
    return at ? text_skip(authority, (size_t)(at + 1 - start)) : authority;
}

static bool is_receiver(struct text receiver)
{
    struct text port = receiver;
    uint64_t number;

    if (text_starts_with(receiver, "["))
        text_take(&port, ']');
    text_take(&port, ':');
    return receiver.length && receiver.data[0] != ':' &&
           (!port.length || (text_to_number(port, &number) && number && number <= UINT16_MAX));
}

static bool is_on_loopback(struct text receiver)
{
    struct text port = receiver, host = text_take(&port, ':');

    return text_starts_with(receiver, "[::1]") || text_is_in_any_case(host, "localhost") ||
           (text_starts_with(host, "127.") && isdigit((unsigned char)host.data[host.length - 1]));
}

/* A base may be given with a signal's path on it already. */
static char *url_under(const char *base, enum otlp_signal signal)
{
    struct text stem = {base, strcspn(base, "?#")};
    const char *query = base + stem.length;

    while (text_ends_with(stem, "/"))
        stem.length--;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        if (text_ends_with(stem, signals[i].path))
            stem.length -= strlen(signals[i].path);
    }
    return string_format("%.*s%s%s", (int)stem.length, stem.data, signals[signal].path, query);
}

static int read_url(struct otlp_settings *settings, struct variable endpoint, struct error *error)
{
    struct text given = text_trim(text_of(endpoint.value));
    AUTO_FREE char *url = string_format("%.*s", (int)given.length, given.data);
    struct text receiver = receiver_in(url);

    if (!is_receiver(receiver) || strpbrk(url, " \t\r\n"))
        return fail(error, "%s takes an HTTP or HTTPS URL, such as http://localhost:4318",
                    endpoint.name);
    settings->receiver = string_format("%.*s", (int)receiver.length, receiver.data);
    settings->is_on_loopback = is_on_loopback(receiver);
    settings->url = endpoint.is_specific ? string_copy(url) : url_under(url, settings->signal);
    return 0;
}

static void append_decoded(struct buffer *decoded, struct text text)
{
    while (text.length)
        *BUFFER_PUSH(decoded, char) = take_decoded(&text);
}

static struct buffer *empty_value(struct table *pairs, struct text name)
{
    struct buffer *value = table_insert(pairs, name, sizeof(*value), NULL);

    buffer_truncate(value, 0);
    return value;
}

static void free_pairs(struct table *pairs)
{
    TABLE_EACH(struct buffer, value, pairs)
        buffer_free(value);
    table_free(pairs);
}

/* Reads a=1,b=x%20y. Returns false if it is not of that form. */
static bool read_pairs(struct table *pairs, const char *list)
{
    for (struct text rest = text_of(list ?: ""); rest.length;) {
        CLEANUP(buffer_free) struct buffer name = {0};
        struct text pair = text_trim(text_take(&rest, ','));

        if (!pair.length)
            continue;
        if (!memchr(pair.data, '=', pair.length) || pair.data[0] == '=')
            return false;
        append_decoded(&name, text_trim(text_take(&pair, '=')));
        append_decoded(empty_value(pairs, buffer_text(&name)), text_trim(pair));
    }
    return true;
}

static bool is_header(struct text name, const struct buffer *value)
{
    for (size_t i = 0; i < name.length; i++) {
        if (!isgraph((unsigned char)name.data[i]) || strchr("\"(),/:;<=>?@[\\]{}", name.data[i]))
            return false;
    }
    return strcspn(buffer_string(value), "\r\n") == value->length;
}

/* No message quotes the variable, which holds secrets. */
static int read_headers(struct otlp_settings *settings, struct error *error)
{
    struct variable headers = exporter_variable(settings->signal, "HEADERS");
    bool is_sound = read_pairs(&settings->headers, headers.value);

    TABLE_EACH(const struct buffer, value, &settings->headers)
        is_sound &= is_header(table_key(value), value);
    if (!is_sound)
        return fail(error, "%s is not a list such as Authorization=Bearer%%20TOKEN,X-Team=shop",
                    headers.name);
    return 0;
}

static void offer_attribute(struct table *resource, const char *name, const char *value)
{
    if (!table_find(resource, text_of(name)))
        buffer_append_string(empty_value(resource, text_of(name)), value);
}

static void read_resource(struct table *resource, const char *host_name)
{
    struct variable attributes = variable_of("", "RESOURCE", "ATTRIBUTES");
    struct utsname system;

    if (!read_pairs(resource, attributes.value)) {
        ignore(&attributes, "it is not a list such as deployment.environment.name=live,team=shop");
        free_pairs(resource);
    }
    /* Each observed process has its own. */
    empty_value(resource, text_of("service.name"));
    empty_value(resource, text_of("process.pid"));

    uname(&system);
    offer_attribute(resource, "host.name", host_name ?: system.nodename);
    offer_attribute(resource, "os.type", "linux");
    offer_attribute(resource, "telemetry.sdk.name", "callmap");
    offer_attribute(resource, "telemetry.sdk.language", "c");
    offer_attribute(resource, "telemetry.sdk.version", CALLMAP_VERSION);
}

static int read_file_name(struct variable variable, const char **path, struct error *error)
{
    *path = variable.value;
    if (*path && access(*path, R_OK))
        return fail(error, "%s: cannot open %s: %m", variable.name, *path);
    return 0;
}

static int read_certificates(struct otlp_settings *settings, struct error *error)
{
    enum otlp_signal signal = settings->signal;
    struct variable certificate = exporter_variable(signal, "CLIENT_CERTIFICATE");
    struct variable key = exporter_variable(signal, "CLIENT_KEY");

    if (key.value && !certificate.value)
        return fail(error, "%s needs %s too", key.name, certificate.name);
    if (read_file_name(certificate, &settings->certificate_file, error) ||
        read_file_name(key, &settings->key_file, error))
        return -1;
    return read_file_name(exporter_variable(signal, "CERTIFICATE"), &settings->authority_file,
                          error);
}

static void read_limits(struct otlp_settings *settings)
{
    enum otlp_signal signal = settings->signal;
    uint64_t batch =
        read_number(processor_variable(signal, "MAX_EXPORT_BATCH_SIZE"), 1, DEFAULT_BATCH);

    settings->queue_limit =
        read_number(processor_variable(signal, "MAX_QUEUE_SIZE"), 1, DEFAULT_QUEUE);
    settings->batch_limit = MIN(batch, settings->queue_limit);
    settings->delay =
        read_milliseconds(processor_variable(signal, "SCHEDULE_DELAY"), DEFAULT_DELAY_MILLISECONDS);
    settings->patience = read_milliseconds(processor_variable(signal, "EXPORT_TIMEOUT"),
                                           DEFAULT_PATIENCE_MILLISECONDS);
    settings->timeout =
        read_milliseconds(exporter_variable(signal, "TIMEOUT"), DEFAULT_TIMEOUT_MILLISECONDS);
}

int otlp_settings_read(struct otlp_settings *settings, const struct otlp_options *options,
                       enum otlp_signal signal, struct error *error)
{
    struct variable endpoint = options->url ? (struct variable){"--otlp", options->url}
                                            : exporter_variable(signal, "ENDPOINT");

    *settings = (struct otlp_settings){signal};
    if (!endpoint.value || (signal == OTLP_LOGS && !options->has_logs) || is_switched_off(signal))
        return 0;
    if (read_url(settings, endpoint, error) || read_headers(settings, error) ||
        read_certificates(settings, error))
        return -1;
    settings->is_json =
        read_choice(exporter_variable(signal, "PROTOCOL"), "http/protobuf", "http/json");
    settings->is_compressed = read_choice(exporter_variable(signal, "COMPRESSION"), "none", "gzip");
    settings->known_methods =
        variable_of("INSTRUMENTATION_", "HTTP", "KNOWN_METHODS").value ?: DEFAULT_METHODS;
    read_resource(&settings->resource, options->host_name);
    read_limits(settings);
    return 0;
}

void otlp_settings_free(struct otlp_settings *settings)
{
    free(settings->url);
    free(settings->receiver);
    free_pairs(&settings->headers);
    free_pairs(&settings->resource);
}
