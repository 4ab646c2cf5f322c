/* Text encodings. */
#ifndef VS_IMPORT_ENCODING_H
#define VS_IMPORT_ENCODING_H

#include "base/reader.h"

/* Filters UTF-16 and UTF-32 into UTF-8, and skips a byte order mark. Leaves other input alone. */
vs_status vs_reader_to_utf8(vs_reader **reader);

#endif
