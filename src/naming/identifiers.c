#include "naming/identifiers.h"

#include <string.h>
#include <strings.h>

#define MAX_SEGMENT_LENGTH 64
#define MAX_ESCAPED_LENGTH 128 /* a letter outside ASCII takes up to nine bytes */
#define MAX_WORD_LENGTH 48
#define MAX_ABBREVIATION_LENGTH 5
#define MAX_LISTED_LENGTH 9 /* of a term or an extension */
#define MIN_TOKEN_LENGTH 8
#define MIN_HEX_LENGTH 6

/* Words that have the shape of an identifier, and are not. */
static const char *const terms[] = {
    "sha256", "sha384", "sha512", "sha-1",     "sha-256", "x509",   "h264",    "h265",
    "utf-8",  "utf-16", "o365",   "office365", "ed25519", "erc721", "iso8601", "x86_64",
};

/* Only a known one is kept after {id}, since the tail of a token looks like an extension too. */
static const char *const extensions[] = {
    "json", "xml", "html", "htm", "php",  "txt",  "csv", "pdf",  "yaml", "yml",  "js",
    "mjs",  "css", "map",  "png", "jpg",  "jpeg", "gif", "svg",  "webp", "avif", "ico",
    "mp3",  "mp4", "webm", "ts",  "m3u8", "zip",  "gz",  "tgz",  "tar",  "woff", "woff2",
    "wasm", "rss", "atom", "ics", "md",   "aspx", "jsp", "xlsx", "docx", "bin",  "log",
};

/* Unlike <ctype.h>, these do not depend on the locale. */
static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static bool is_lower(char byte)
{
    return byte >= 'a' && byte <= 'z';
}

static bool is_upper(char byte)
{
    return byte >= 'A' && byte <= 'Z';
}

static bool is_letter(char byte)
{
    return is_lower(byte) || is_upper(byte);
}

#define LETTER(letter) (1U << ((letter) & 31))
#define VOWELS (LETTER('a') | LETTER('e') | LETTER('i') | LETTER('o') | LETTER('u') | LETTER('y'))
#define HEX_LETTERS (LETTER('g') - LETTER('a'))

static bool is_listed(struct text text, const char *const *list, size_t count)
{
    if (!text.length || text.length > MAX_LISTED_LENGTH)
        return false;
    for (size_t i = 0; i < count; i++) {
        if ((text.data[0] | 0x20) == list[i][0] && strlen(list[i]) == text.length &&
            strncasecmp(text.data, list[i], text.length) == 0)
            return true;
    }
    return false;
}

static bool skip_small_number(struct text *text)
{
    size_t length = 0;

    while (length < text->length && is_digit(text->data[length]))
        length++;
    *text = (struct text){text->data + length, text->length - length};
    return length >= 1 && length <= 2;
}

/* v2, v1.41, v1beta1, v1p1beta1 or 2.0. */
static bool is_version(struct text text)
{
    static const char *const joints[] = {".", "_", "p", "alpha", "beta", "rc"};

    if (text.length == 3 && is_digit(text.data[0]) && text.data[1] == '.')
        return is_digit(text.data[2]);
    if ((text.data[0] | 0x20) != 'v')
        return false;
    text = text_skip(text, 1);
    for (int parts = 0; parts < 3 && skip_small_number(&text); parts++) {
        for (size_t i = 0; text.length && i < COUNT_OF(joints); i++) {
            if (text_starts_with(text, joints[i])) {
                text = text_skip(text, strlen(joints[i]));
                break;
            }
        }
        if (!text.length)
            return true;
    }
    return false;
}

/* A word has only letters and digits. One short number is part of many names: oauth2, i18n. */
static bool is_numbered(struct text word)
{
    size_t digits = 0, numbers = 0;
    uint32_t letters = 0;

    for (size_t i = 0; i < word.length; i++) {
        if (is_digit(word.data[i])) {
            digits++;
            numbers += i == 0 || !is_digit(word.data[i - 1]);
        } else {
            letters |= LETTER(word.data[i]);
        }
    }
    if (!(letters & ~HEX_LETTERS) && word.length >= (digits ? MIN_HEX_LENGTH : MIN_TOKEN_LENGTH))
        return true;
    return digits && (!letters || digits > 2 || numbers > 1) && !is_version(word) &&
           !is_listed(word, terms, COUNT_OF(terms));
}

static bool is_rare_pair(char first, char second)
{
    uint32_t pair[] = {LETTER(first), LETTER(second)};

    if (pair[0] == LETTER('q'))
        return !(pair[1] & (LETTER('u') | LETTER('l')));
    if (pair[0] & (LETTER('j') | LETTER('v') | LETTER('z')))
        return !(pair[1] & (VOWELS | LETTER('s')));
    return !(pair[0] & VOWELS) && (pair[1] & (LETTER('j') | LETTER('q') | LETTER('x')));
}

static bool has_mixed_case(struct text word)
{
    bool has_lower = false, has_upper = false;

    for (size_t i = 0; i < word.length; i++) {
        has_lower |= is_lower(word.data[i]);
        has_upper |= is_upper(word.data[i]);
    }
    return has_lower && has_upper;
}

/*
 * Counts what is rare in words and common in random text: parts of a camelCase word that are tiny
 * or have no vowel, long runs of consonants, letters that seldom meet, and digits amid letters.
 */
static size_t count_oddities(struct text word)
{
    size_t oddities = 0, part_start = 0, consonants = 0;
    uint32_t part_letters = 0;

    for (size_t i = 0; i < word.length; i++) {
        char byte = word.data[i];
        const char *next = i + 1 < word.length ? &word.data[i + 1] : "";

        if (is_digit(byte)) {
            oddities += is_letter(*next) ? 1 + is_lower(*next) : 0;
            part_start = i + 1;
            continue;
        }
        part_letters |= LETTER(byte);
        consonants = LETTER(byte) & VOWELS ? 0 : consonants + 1;
        oddities += consonants >= 5;

        bool ends_part =
            !is_letter(*next) ||
            (is_upper(*next) && (is_lower(byte) || (i + 2 < word.length && is_lower(next[1]))));
        if (!ends_part) {
            oddities += is_rare_pair(byte, *next);
            continue;
        }
        oddities += i == part_start || !(part_letters & VOWELS);
        part_start = i + 1;
        part_letters = 0;
        consonants = 0;
    }
    /* Abbreviations such as k8s and b2b are odd through and through, and count once. */
    return oddities && word.length <= MAX_ABBREVIATION_LENGTH && !has_mixed_case(word) ? 1
                                                                                       : oddities;
}

/* The length of the run of letters and digits that starts the text. */
static size_t word_length(struct text text)
{
    size_t length = 0;

    while (length < text.length && (is_letter(text.data[length]) || is_digit(text.data[length])))
        length++;
    return length;
}

static bool is_all(struct text text, bool (*is_wanted)(char))
{
    for (size_t i = 0; i < text.length; i++) {
        if (!is_wanted(text.data[i]))
            return false;
    }
    return true;
}

/* An escape that is part of a letter outside ASCII. Others stand for spaces and punctuation. */
static bool starts_with_foreign_byte(struct text text)
{
    return text.length >= 3 && text.data[0] == '%' &&
           (is_letter(text.data[1]) || text.data[1] == '8' || text.data[1] == '9');
}

bool is_identifier(struct text text)
{
    size_t oddities = 0, escaped = 0;

    /* Most segments are one short lower-case word, or one number. */
    if (text.length < MIN_TOKEN_LENGTH && is_all(text, is_lower))
        return false;
    if (text.length > MAX_ESCAPED_LENGTH || is_all(text, is_digit))
        return true;
    if (is_version(text))
        return false;
    for (struct text rest = text; rest.length;) {
        struct text word = {rest.data, word_length(rest)};

        if (word.length > MAX_WORD_LENGTH || (word.length && is_numbered(word)))
            return !is_listed(text, terms, COUNT_OF(terms));
        if (word.length) {
            oddities += is_version(word) ? 0 : count_oddities(word);
        } else if (starts_with_foreign_byte(rest)) {
            word.length = 3;
            escaped += word.length;
        } else {
            char mark = rest.data[0];

            /* Free text, key=value, and e-mail addresses; but not @me. */
            if (mark == '%' || mark == '=' || (mark == '@' && rest.data != text.data))
                return true;
            word.length = 1;
        }
        rest = text_skip(rest, word.length);
    }
    return text.length - escaped > MAX_SEGMENT_LENGTH ||
           (text.length >= MIN_TOKEN_LENGTH && oddities >= 3 + text.length / 24);
}

/* What says which operation is meant: the .json of 123.json, or the :cancel of 123:cancel. */
static struct text suffix_of(struct text segment)
{
    size_t start = segment.length;

    while (start && (is_letter(segment.data[start - 1]) || is_digit(segment.data[start - 1])))
        start--;
    struct text word = text_skip(segment, start);
    if (start < 2 || !word.length)
        return (struct text){"", 0};

    char mark = segment.data[start - 1];
    bool is_kept = mark == '.'
                       ? is_listed(word, extensions, COUNT_OF(extensions))
                       : mark == ':' && word.length > 2 && is_lower(word.data[0]) &&
                             is_all(word, is_letter) && !count_oddities(word) && !is_numbered(word);
    return is_kept ? text_skip(segment, start - 1) : (struct text){"", 0};
}

void append_path_template(struct buffer *template, struct text path)
{
    size_t copied = 0; /* what stays is appended in stretches, not a segment at a time */

    for (size_t start = 0, end; start < path.length; start = end + 1) {
        bool is_plain = true;

        for (end = start; end < path.length && path.data[end] != '/'; end++)
            is_plain &= path.data[end] != ';' && path.data[end] != '.' && path.data[end] != ':';

        struct text stem = {path.data + start, end - start};
        struct text suffix = {"", 0};
        if (!is_plain) {
            struct text whole = stem;

            stem = text_take(&whole, ';');
            suffix = suffix_of(stem);
            stem.length -= suffix.length;
        }
        if (is_identifier(stem)) {
            buffer_append(template, path.data + copied, start - copied);
            buffer_append(template, "{id}", 4);
            copied = start + stem.length;
        }
        size_t kept_end = start + stem.length + suffix.length;
        if (kept_end < end) {
            buffer_append(template, path.data + copied, kept_end - copied);
            copied = end;
        }
    }
    buffer_append(template, text_skip(path, copied).data, path.length - copied);
}
