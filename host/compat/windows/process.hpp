// Included before every source: what the portable ones expect of the C library.
#pragma once

/// In UTF-8.
char* secure_getenv(const char* name);
