/* Fills in the markup of assets/ from JSON values. The syntax is a part of Mustache's:
 *
 *     {{key}}                 a value, from the innermost object that has the key
 *     {{.}}                   the item of a list
 *     {{#key}} ... {{/key}}   once for each item of a list, or once for any other true value
 *     {{^key}} ... {{/key}}   if the value is missing, null, false, "" or an empty list
 *     {{>file}}               another asset, less its last newline; CSS and JS are copied as they
 * are
 *     {{! comment }}
 *
 * No tag inserts a value unescaped, so text from a trace or a label cannot become markup.
 */
#ifndef VS_REPORT_PAGE_TEMPLATE_H
#define VS_REPORT_PAGE_TEMPLATE_H

#include <jansson.h>

#include "base/buffer.h"

/* Appends the result, less the template's indentation and empty lines. A malformed template fails
 * the buffer. A section cannot hold another of the same name. */
void vs_template_fill(vs_buffer *out, const char *text, const json_t *values);

/* Appends text that is safe between tags and in a quoted attribute, in both HTML and XML. */
void vs_append_markup_text(vs_buffer *out, const char *text);

/* Appends a coordinate, to three decimal places, whatever the locale. */
void vs_append_decimal(vs_buffer *out, double value);

#endif
