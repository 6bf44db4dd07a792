/* The part of arch.h that user space needs too. */
#pragma once

#define CONNECT_FUNCTION "__x64_sys_connect"
