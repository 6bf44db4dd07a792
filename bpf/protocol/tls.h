/*
 * TLS, as a socket shows it. Of a ClientHello, only the server's name is relayed. Nothing else can
 * be read here: the plaintext comes from the probes in bpf/tls.
 */
#pragma once

#include "bpf/protocol/frame.h"

#define TLS_RECORD_HEADER_SIZE 5
#define TLS_LONGEST_PLAINTEXT 16384
#define TLS_LONGEST_RECORD (TLS_LONGEST_PLAINTEXT + 2048)
#define TLS_EXTENSION_HEADER_SIZE 4
#define TLS_LONGEST_NAME_LIST 260

enum tls_content {
    TLS_CHANGE_CIPHER_SPEC = 20,
    TLS_HANDSHAKE = 22,
    TLS_APPLICATION_DATA = 23,
};

enum tls_message {
    TLS_CLIENT_HELLO = 1,
    TLS_SERVER_HELLO = 2,
};

/* The parts of a ClientHello. */
enum tls_part {
    TLS_HELLO_START,
    TLS_SESSION_ID,
    TLS_CIPHER_SUITES,
    TLS_COMPRESSION_METHODS,
    TLS_EXTENSIONS_LENGTH,
    TLS_EXTENSION,
    TLS_HELLO_END,
};

/* The length of the record whose header starts this word, or 0 if it is no header. */
FRAMER_INLINE __u32 tls_record_length(__u64 word)
{
    __u8 content = word;
    __u16 version = __builtin_bswap16(word >> 8);
    __u16 length = __builtin_bswap16(word >> 24);

    if (content < TLS_CHANGE_CIPHER_SPEC || content > TLS_APPLICATION_DATA ||
        (version & ~3) != 0x0300 || length > TLS_LONGEST_RECORD)
        return 0;
    return length;
}

/* Whether this word starts a record with that hello, whose length has 0 for its highest byte. */
FRAMER_INLINE bool tls_starts_hello(__u64 word, enum tls_message hello)
{
    return (__u8)word == TLS_HANDSHAKE && tls_record_length(word) &&
           (__u16)(word >> 8 * TLS_RECORD_HEADER_SIZE) == hello;
}

FRAMER_INLINE enum recognition tls_recognize(const struct opening *opening)
{
    __u64 word = load_word(opening->bytes);
    __u8 content = word;

    if (opening->is_late ? content < TLS_CHANGE_CIPHER_SPEC || content > TLS_APPLICATION_DATA
                         : content != TLS_HANDSHAKE)
        return RECOGNIZED_NOT;
    return recognized_if(opening, TLS_RECORD_HEADER_SIZE, tls_record_length(word));
}

/* Takes the header and `rest` out of the record's `count`. Fails if nothing would be left. */
FRAMER_INLINE bool tls_spend(struct frame_stream *stream, __u32 rest)
{
    __u32 size = stream->header_length + rest;
    bool goes_on = size < stream->count;

    stream->count -= size;
    return goes_on;
}

FRAMER_INLINE enum frame_event tls_pass(struct frame_stream *stream, __u32 rest, enum tls_part next)
{
    stream->state = next;
    return tls_spend(stream, rest) ? frame_skip(stream, rest) : FRAME_OPAQUE;
}

FRAMER_INLINE enum frame_event tls_begin_hello(struct frame_stream *stream, struct window *window)
{
    const __u32 before_session_id = 3 + 2 + 32; /* a length, a version and a random number */

    if (!frame_gather(stream, window, TLS_RECORD_HEADER_SIZE))
        return FRAME_GOES_ON;
    if (stream->header[0] != TLS_HANDSHAKE)
        return FRAME_OPAQUE;
    if (!frame_gather(stream, window, TLS_RECORD_HEADER_SIZE + 1))
        return FRAME_GOES_ON;
    if (stream->header[TLS_RECORD_HEADER_SIZE] != TLS_CLIENT_HELLO)
        return FRAME_OPAQUE;
    stream->count = TLS_RECORD_HEADER_SIZE + tls_record_length(load_word(stream->header));
    return tls_pass(stream, before_session_id, TLS_SESSION_ID);
}

FRAMER_INLINE enum frame_event tls_take_extension(struct frame_stream *stream, struct relay *relay)
{
    const __u16 server_name = 0;
    __u32 length = big_endian(stream->header + 2, 2);

    if (big_endian(stream->header, 2) != server_name)
        return tls_pass(stream, length, TLS_EXTENSION);
    if (TLS_EXTENSION_HEADER_SIZE + length > stream->count)
        return FRAME_OPAQUE;
    stream->state = TLS_HELLO_END;
    return frame_relay(stream, relay, length, TLS_LONGEST_NAME_LIST);
}

/* A hello that goes on in a second record is read as far as its first. */
FRAMER_INLINE enum frame_event tls_frame(struct frames *frames, struct window *window,
                                         struct relay *relay, enum direction direction)
{
    struct frame_stream *stream = frame_stream(frames, direction);
    enum tls_part part = stream->state;
    __u32 size = part == TLS_SESSION_ID || part == TLS_COMPRESSION_METHODS ? 1 : 2;

    if (direction != REQUESTS || part == TLS_HELLO_END)
        return FRAME_OPAQUE;
    if (part == TLS_HELLO_START)
        return tls_begin_hello(stream, window);
    if (!frame_gather(stream, window, part == TLS_EXTENSION ? TLS_EXTENSION_HEADER_SIZE : size))
        return FRAME_GOES_ON;
    if (part == TLS_EXTENSION)
        return tls_take_extension(stream, relay);
    return tls_pass(stream, part == TLS_EXTENSIONS_LENGTH ? 0 : big_endian(stream->header, size),
                    part + 1);
}
