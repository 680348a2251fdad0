// Just enough JSON for a plugin. It reads what the host wrote, which is always valid.
//
// Nothing is ever freed: an instance lives for one call.

#ifndef JSON_H
#define JSON_H

#include <stdbool.h>
#include <stdio.h>

#include "reconciler.h"

// Text with a length. It may hold zero bytes, and need not end with one.
typedef reconciler_string_t text_t;

#define TEXT(literal) ((text_t){(uint8_t *)("" literal), sizeof(literal) - 1})

// The JSON of an object's member. Empty if it is absent or null, or if this is no object.
text_t json_member(text_t object, const char *name);

// Whether an object has no members.
bool json_is_empty(text_t object);

// The text that a JSON string stands for, followed by a zero byte. Empty if this is no string.
text_t json_text(text_t string);

// Writes text so that it can stand between the quotes of a JSON string.
void json_escape(FILE *out, text_t text);

#endif
