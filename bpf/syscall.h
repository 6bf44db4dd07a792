/* Finds a system call's descriptor and buffers in its registers. */
#pragma once

#include "bpf/arch.h"
#include "bpf/state.h"

enum buffers {
    BUFFERS_NONE,    /* the call moves no bytes through a socket */
    BUFFERS_ONE,     /* an address and a length */
    BUFFERS_VECTORS, /* struct iovec[] */
    BUFFERS_MESSAGE, /* struct msghdr */
    BUFFERS_BATCH,   /* struct mmsghdr[] */
    BUFFERS_HIDDEN,  /* the bytes come from a file or a pipe */
};

#define MSGHDR_VECTORS 16
#define MMSGHDR_LENGTH 56
#define MMSGHDR_SIZE 64

struct socket_call {
    __u32 descriptor;
    __u32 flags;
    __u8 buffers;
    bool is_send;
};

static __always_inline struct socket_call decode_call(const struct pt_regs *registers)
{
    long number = SYSCALL_NUMBER(registers);
    __u32 descriptor = SYSCALL_ARGUMENT_1(registers);
    __u32 third = SYSCALL_ARGUMENT_3(registers);
    __u32 fourth = SYSCALL_ARGUMENT_4(registers);

    switch (number) {
    case SYS_READ:
    case SYS_WRITE:
        return (struct socket_call){descriptor, 0, BUFFERS_ONE, number == SYS_WRITE};
    case SYS_RECVFROM:
    case SYS_SENDTO:
        return (struct socket_call){descriptor, fourth, BUFFERS_ONE, number == SYS_SENDTO};
    case SYS_READV:
    case SYS_PREADV2:
        return (struct socket_call){descriptor, 0, BUFFERS_VECTORS, false};
    case SYS_WRITEV:
    case SYS_PWRITEV2:
        return (struct socket_call){descriptor, 0, BUFFERS_VECTORS, true};
    case SYS_RECVMSG:
    case SYS_SENDMSG:
        return (struct socket_call){descriptor, third, BUFFERS_MESSAGE, number == SYS_SENDMSG};
    case SYS_RECVMMSG:
    case SYS_SENDMMSG:
        return (struct socket_call){descriptor, fourth, BUFFERS_BATCH, number == SYS_SENDMMSG};
    case SYS_SENDFILE:
        return (struct socket_call){descriptor, 0, BUFFERS_HIDDEN, true};
    case SYS_SPLICE:
        return (struct socket_call){third, 0, BUFFERS_HIDDEN, true};
    default:
        return (struct socket_call){0};
    }
}

/* These take nothing from the stream, or something that is not part of it. */
static __always_inline bool leaves_stream_alone(__u32 flags)
{
    return flags & (MSG_PEEK | MSG_OOB | MSG_ERRQUEUE);
}

/* `buffers` is the call's second argument or, in a batch, the message's own header. */
static __always_inline void locate_bytes(struct transfer *transfer, struct socket_call call,
                                         __u64 buffers, long result)
{
    transfer->result = result;
    transfer->descriptor = call.descriptor;
    transfer->is_send = call.is_send;
    transfer->does_not_wait = call.flags & MSG_DONTWAIT;
    transfer->is_readable = call.buffers != BUFFERS_HIDDEN && !(call.flags & MSG_TRUNC);
    transfer->address = buffers;
    transfer->length = call.buffers == BUFFERS_ONE ? result : 0;
    transfer->vectors = buffers;
    transfer->message_left = result;
    if (call.buffers == BUFFERS_MESSAGE || call.buffers == BUFFERS_BATCH)
        transfer->vectors = user_word(buffers + MSGHDR_VECTORS);
}

static long add_message_length(__u64 index, struct transfer **transfer)
{
    __u64 message = (*transfer)->messages + (__u64)(__u32)index * MMSGHDR_SIZE;

    (*transfer)->result += (__u32)user_word(message + MMSGHDR_LENGTH);
    return 0;
}

/* At the end of sendmmsg() or recvmmsg(), makes one transfer of all its messages. */
static __always_inline void gather_batch(struct transfer *transfer, __u64 messages, __u32 count)
{
    transfer->messages = messages;
    transfer->message_left = 0;
    transfer->result = 0;
    bpf_loop(count, add_message_length, (void *)&transfer, 0);
}

/* Moves on to the next message, or to its next buffer. */
static __always_inline bool next_buffer(struct transfer *transfer)
{
    if (!transfer->message_left) {
        transfer->message_left = (__u32)user_word(transfer->messages + MMSGHDR_LENGTH);
        transfer->vectors = user_word(transfer->messages + MSGHDR_VECTORS);
        transfer->messages += MMSGHDR_SIZE;
        return transfer->vectors;
    }
    /* The address and the length lie as in a struct iovec. */
    if (bpf_probe_read_user(&transfer->address, 16, (void *)transfer->vectors))
        return false;
    transfer->vectors += 16;
    transfer->length = smaller(transfer->length, transfer->message_left);
    transfer->message_left -= transfer->length;
    return true;
}
