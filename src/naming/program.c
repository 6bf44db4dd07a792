#include "naming/program.h"

#include <ctype.h>
#include <string.h>

#include "naming/services.h"
#include "util/memory.h"

/*
 * How an interpreter reads its options. Each is a list of words. A word of one letter is a short
 * option, and may be grouped with others.
 */
struct syntax {
    const char *code;     /* the program is given inline or on standard input: there is no script */
    const char *script;   /* its value is the script */
    const char *valued;   /* it has a value, attached or as the next argument */
    const char *attached; /* it takes the rest of its argument, which may be nothing */
    const char *suffixes; /* of scripts */
    bool has_no_groups;   /* one dash also starts a long option */
};

static const struct syntax python = {
    .code = "c",
    .script = "m",
    .valued = "W X Q --check-hash-based-pycs",
    .suffixes = ".py",
};

static const struct syntax node = {
    .code = "e p --eval --print --run",
    .valued = "r C --require --import --loader --experimental-loader --conditions --env-file "
              "--watch-path --title --inspect-port",
    .suffixes = ".js .mjs .cjs .ts .mts",
};

static const struct syntax php = {
    .code = "r R B E a --run",
    .script = "f F --file",
    .valued = "b c d z S t --define --php-ini --server --docroot",
    .suffixes = ".php .phar",
};

static const struct syntax ruby = {
    .code = "e",
    .valued = "I r C X E",
    .attached = "F i x K W",
    .suffixes = ".rb .ru",
};

static const struct syntax perl = {
    .code = "e E",
    .valued = "I",
    .attached = "M m F i x C d D V",
    .suffixes = ".pl .psgi",
};

static const struct syntax shell = {
    .code = "c s",
    .valued = "o O --rcfile --init-file",
    .suffixes = ".sh .bash",
};

static const struct syntax java = {
    .script = "-jar -m --module",
    .valued = "-cp -classpath --class-path -p --module-path --upgrade-module-path --add-modules "
              "--add-opens --add-exports --add-reads --patch-module --limit-modules --source "
              "--enable-native-access",
    .suffixes = ".java",
    .has_no_groups = true,
};

static const struct program {
    const char *names; /* a version may follow each */
    const char *runtime;
    const struct syntax *syntax;
} programs[] = {
    {"nginx nginx-debug openresty", "nginx"},
    {"apache httpd httpd-prefork httpd-worker httpd-event", "apache"},
    {"php-fpm lsphp", "php"},
    {"php php-cgi php-cli", "php", &php},
    {"python pypy platform-python", "python", &python},
    {"node nodejs", "node", &node},
    {"java", "java", &java},
    {"ruby", "ruby", &ruby},
    {"perl", "perl", &perl},
    {"sh bash dash ash ksh mksh zsh", "native", &shell},
};

struct command_line {
    struct text rest;
    char separator;
};

struct text executable_path(const char *executable)
{
    static const char mark[] = " (deleted)";
    struct text path = text_of(executable);

    if (text_ends_with(path, mark))
        path.length -= strlen(mark);
    return path;
}

struct text base_name(struct text path)
{
    while (text_ends_with(path, "/"))
        path.length--;

    const char *slash = path.length ? memrchr(path.data, '/', path.length) : NULL;
    return slash ? text_skip(path, (size_t)(slash - path.data) + 1) : path;
}

static bool is_among(struct text word, const char *list)
{
    for (struct text rest = text_of(list ? list : ""); rest.length;) {
        struct text item = text_take(&rest, ' ');

        if (item.length == word.length && memcmp(item.data, word.data, word.length) == 0)
            return true;
    }
    return false;
}

/* Of python3.11, python3.13t, php-fpm8.2, node-20 or perl5.36-x86_64-linux-gnu. */
static struct text without_version(struct text name)
{
    size_t length = 0;

    while (length < name.length && !isdigit((unsigned char)name.data[length]))
        length++;
    struct text version = text_skip(name, length);
    while (version.length && (isdigit((unsigned char)version.data[0]) || version.data[0] == '.'))
        version = text_skip(version, 1);
    if (version.length > 1 && !text_ends_with(version, "-linux-gnu"))
        return name;
    return (struct text){name.data,
                         length - (length && length < name.length && name.data[length - 1] == '-')};
}

static const struct program *program_at(struct text path)
{
    struct text name = without_version(base_name(path));

    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        if (is_among(name, programs[i].names))
            return &programs[i];
    }
    return NULL;
}

const char *runtime_of_executable(const char *executable)
{
    const struct program *program = program_at(executable_path(executable));

    return program ? program->runtime : "native";
}

/* An argument with no NUL after it was cut, and half a name is worse than none. */
static struct text take_argument(struct command_line *line)
{
    size_t available = line->rest.length;
    struct text argument = text_take(&line->rest, line->separator);

    if (!line->separator && argument.length == available)
        argument.length = 0;
    return argument;
}

enum option_effect {
    OPTION_PASSED,
    OPTION_UNKNOWN, /* the next argument may be its value */
    OPTION_FINAL,   /* the script is settled, or there is none */
};

/* `value` is what is attached to the option, and has NULL data if nothing is. */
static enum option_effect read_option(const struct syntax *syntax, struct text name,
                                      struct text value, struct command_line *line,
                                      struct text *script)
{
    bool gives_script = is_among(name, syntax->script);

    if (is_among(name, syntax->code))
        return OPTION_FINAL;
    if (!gives_script && !is_among(name, syntax->valued))
        return is_among(name, syntax->attached) ? OPTION_PASSED : OPTION_UNKNOWN;
    if (!value.data)
        value = take_argument(line);
    if (gives_script)
        *script = value;
    return gives_script ? OPTION_FINAL : OPTION_PASSED;
}

static enum option_effect read_options(const struct syntax *syntax, struct text argument,
                                       struct command_line *line, struct text *script)
{
    bool is_long = text_starts_with(argument, "--");

    if (is_long || syntax->has_no_groups) {
        struct text value = argument;
        struct text name = text_take(&value, '=');
        bool has_value = name.length < argument.length;
        enum option_effect effect =
            read_option(syntax, name, has_value ? value : (struct text){0}, line, script);

        return effect == OPTION_UNKNOWN && (has_value || !is_long) ? OPTION_PASSED : effect;
    }
    for (size_t i = 1; i < argument.length; i++) {
        struct text value = i + 1 < argument.length ? text_skip(argument, i + 1) : (struct text){0};
        enum option_effect effect =
            read_option(syntax, (struct text){argument.data + i, 1}, value, line, script);

        if (effect != OPTION_UNKNOWN)
            return effect;
    }
    return OPTION_PASSED;
}

static bool has_script_suffix(const struct syntax *syntax, struct text argument)
{
    const char *dot = memrchr(argument.data, '.', argument.length);

    return dot && is_among(text_skip(argument, (size_t)(dot - argument.data)), syntax->suffixes);
}

static bool is_option(const struct syntax *syntax, struct text argument)
{
    return argument.data[0] == '-' || (syntax == &shell && argument.data[0] == '+');
}

static struct text find_script(const struct syntax *syntax, struct command_line line)
{
    enum option_effect effect = OPTION_PASSED;
    struct text script = {"", 0};

    while (effect != OPTION_FINAL) {
        struct text argument = take_argument(&line);

        /* What follows a file of arguments may belong to a program that the file names. */
        if (!argument.length || text_is(argument, "-") || argument.data[0] == '@')
            break;
        if (text_is(argument, "--"))
            return syntax == &php ? script : take_argument(&line);
        if (!is_option(syntax, argument))
            return effect == OPTION_PASSED || has_script_suffix(syntax, argument) ? argument
                                                                                  : script;
        effect = read_options(syntax, argument, &line, &script);
    }
    return script;
}

/* Such as "gunicorn: worker [shop]", "[celeryd: ...]", "puma 6.4 (tcp://...)" or "node app.js". */
static struct text read_title(const struct program *program, struct text title)
{
    struct text word = text_take(&title, ' ');

    if (text_starts_with(word, "[") || text_starts_with(word, "-"))
        word = text_skip(word, 1);
    word = text_take(&word, ':');
    if (program_at(word) == program)
        return find_script(program->syntax, (struct command_line){title, ' '});
    return word;
}

struct text program_name(const char *executable, struct text arguments)
{
    struct text name = base_name(executable_path(executable));
    struct text first = text_take(&arguments, '\0');
    struct text invoked = base_name(text_take(&first, ' '));

    /* Debian's redis-server and redis-sentinel are links to the checker, and so are Valkey's. */
    return text_ends_with(name, "-check-rdb") && invoked.length ? invoked : name;
}

struct text program_script(const char *executable, struct text arguments)
{
    static const char pool_title[] = "php-fpm: pool ";
    const struct program *program = program_at(executable_path(executable));
    struct text first = text_take(&arguments, '\0');

    if (program && text_starts_with(first, pool_title))
        return text_trim(text_skip(first, strlen(pool_title)));
    if (!program || !program->syntax)
        return text_of("");

    bool stands_alone = !arguments.length || !arguments.data[0];
    bool has_words = first.length && memchr(first.data, ' ', first.length);
    if (program_at(first) != program && (stands_alone || has_words))
        return read_title(program, first);
    return find_script(program->syntax, (struct command_line){arguments, '\0'});
}
